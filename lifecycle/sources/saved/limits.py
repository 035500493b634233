from lifecycle.domain.errors import LimboError

MIB = 2**20
MAX_OBJECT = 32 * MIB  # characters of one object, or of one reply from a log store
MAX_DEPTH = 100
MAX_ALIASED = 100_000  # values that the aliases of one YAML document may stand for
MAX_UNPACKED = 8192 * MIB  # from one archive
MAX_RATIO = 250  # of unpacked size to packed; logs rarely pass 50
RATIO_FROM = 16 * MIB
MAX_ARCHIVE_DEPTH = 6

TOO_BIG = f"it holds an object larger than {MAX_OBJECT // MIB} MiB"
TOO_DEEP = f"it is nested more than {MAX_DEPTH} deep"


class UnreadableFileError(LimboError):
    """The rest of this file cannot be read."""


class TooLargeError(LimboError):
    """The rest of this archive will not be read."""


class BadDocumentError(LimboError):
    """This document cannot be read, though the next may be."""

    def __init__(self, reason: str, line: int | None = None) -> None:
        super().__init__(reason)
        self.line = line


class CutShortError(BadDocumentError):
    pass
