"""Limbo's own settings, kept away from the user's data folder and configuration."""

import atexit
import os
import shutil
import tempfile

for name in list(os.environ):
    if name == "KUBECONFIG" or (name.startswith("LIMBO_") and name not in ("LIMBO_CACHE_DIR", "LIMBO_CHROMIUM")):
        del os.environ[name]
os.environ["LIMBO_DATA_DIR"] = tempfile.mkdtemp(prefix="limbo-tests-")
atexit.register(shutil.rmtree, os.environ["LIMBO_DATA_DIR"], ignore_errors=True)

from lifecycle.project.settings import *  # noqa: E402, F403

SECRET_KEY = "a key for tests"
SERVESTATIC_USE_FINDERS = SERVESTATIC_USE_STATIC_ROOT = False  # or each new test client would list every static file
