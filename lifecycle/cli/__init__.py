"""The `limbo` command. Heavy imports wait until a command runs, so that `--help` is quick."""

import sys

_tell = sys.excepthook
# For a Ctrl-C that comes while the commands are being imported.
sys.excepthook = lambda kind, *rest: None if kind is KeyboardInterrupt else _tell(kind, *rest)
