import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from playwright.sync_api import expect

from tests.support.serving import run

ROOT = Path(__file__).parents[2]


def call(*command, cwd=None):
    result = subprocess.run([str(word) for word in command], capture_output=True, text=True, cwd=cwd)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as it would be committed."""
    copy = tmp_path_factory.mktemp("repository")
    for name in call("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT).splitlines():
        if (ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    call("git", "init", cwd=copy)
    call("git", "add", ".", cwd=copy)
    call(
        "git",
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@example.test",
        "commit",
        "--no-gpg-sign",
        "-m",
        "copy",
        cwd=copy,
    )
    return copy


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    """A virtual environment that gets nothing but what Limbo declares. Unpacking all that again would take a minute."""
    folder = tmp_path_factory.mktemp("environment")
    call(sys.executable, "-m", "venv", "--without-pip", folder)
    [packages] = folder.glob("lib/*/site-packages")
    for needed in set(needs("kube-limbo")):
        distribution = metadata.distribution(needed)
        for name in {file.parts[0] for file in distribution.files} - {"..", "__pycache__"}:
            if not (packages / name).exists():
                (packages / name).symlink_to(distribution.locate_file(name))
    return folder / "bin"


def needs(package, extras=()):
    for needed in map(Requirement, metadata.requires(package) or ()):
        if not needed.marker or any(needed.marker.evaluate({"extra": extra}) for extra in ("", *extras)):
            yield needed.name
            yield from needs(needed.name, needed.extras)


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_limbo_does_the_same_job(
    source, repository, programs, tmp_path, serve, page, plane, widgets, namespace
):
    pip = sys.executable, "-m", "pip", "--python", programs / "python"
    package = f"git+file://{repository}"
    if source == "wheel":
        call(*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, repository)
        [package] = tmp_path.glob("kube_limbo-*.whl")
    call(*pip, "uninstall", "--yes", "kube-limbo")
    call(*pip, "install", "--constraint", repository / "constraints.txt", package)
    assert run("--version", program=programs / "kubectl-limbo").stdout.startswith("limbo, version")

    limbo = serve("--kubeconfig", plane.kubeconfig, "--stuck-after", "1s", program=programs / "limbo")
    limbo.wait_for_kind("Widget")
    page.goto(limbo.url)
    expect(page.get_by_role("status")).to_have_text("Live", timeout=30_000)
    widget = widgets.create(namespace, "held", finalizers=[f"example.test/{namespace}"])
    widget.delete()
    page.get_by_role("link", name=f"Widget {namespace}/held is stuck").click()
    expect(page.locator(".lane").first).to_have_css("display", "grid")
    expect(page.locator(".top")).to_have_css("display", "flex")
    widget.set_finalizers()
