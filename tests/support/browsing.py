import os
import shutil


def launch(playwright):
    names = [os.environ.get("LIMBO_CHROMIUM", "chromium"), "chromium-browser", "google-chrome"]
    installed = next(filter(None, map(shutil.which, names)), None)  # else the one that Playwright fetched
    return playwright.chromium.launch(executable_path=installed)
