"""A small disk that can really fill: a tmpfs in namespaces of its own, which outlives the processes that use it."""

import os
import pwd
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from lifecycle.sandbox.processes import Process


class Disk:
    def __init__(self, mount: Path, holder: int, owner: dict[str, Any]) -> None:
        self.from_outside = Path(f"/proc/{holder}/root{mount}")
        self.enter = ["nsenter", f"--target={holder}", "--user", "--mount", "--preserve-credentials"]
        self._owner = owner

    def run(self, *command: object, check: bool = True) -> None:
        """As its owner: nobody else can make a file on it."""
        subprocess.run(list(map(str, command)), check=check, capture_output=True, cwd="/", **self._owner)

    def fill(self) -> bool:
        """Whether there is no room left."""
        self.run("dd", "if=/dev/zero", f"of={self._filler}", "bs=1M", "oflag=append", "conv=notrunc", check=False)
        return os.statvfs(self.from_outside).f_bavail == 0

    def free(self) -> None:
        self._filler.unlink()

    @property
    def _filler(self) -> Path:
        return self.from_outside / "filler"


@contextmanager
def small_disk(mount: Path, *, for_postgresql: bool = False) -> Iterator[Disk]:
    owner: dict[str, Any] = {}
    if for_postgresql and os.geteuid() == 0:  # as the sandbox's PostgreSQL runs
        nobody = pwd.getpwnam("nobody")
        owner = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
    script = 'mount -t tmpfs -o size=256m,mode=700 none "$0" && echo mounted && exec sleep infinity'
    command = ["unshare", "--user", "--map-root-user", "--mount", "sh", "-c", script, mount]
    with tempfile.NamedTemporaryFile(prefix="limbo-disk-") as log:
        holder = Process(command, Path(log.name), cwd="/", **owner)
        try:
            holder.wait_until(lambda: holder.log.read_text() == "mounted\n")
            yield Disk(mount, holder.popen.pid, owner)
        finally:
            holder.stop()
