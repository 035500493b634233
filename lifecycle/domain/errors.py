class LimboError(Exception):
    """A failure that the user can act on. Its text is one line that names the cause."""
