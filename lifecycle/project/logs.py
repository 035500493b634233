import logging

from lifecycle.domain.text import one_line


class OneLineFormatter(logging.Formatter):
    """Text from a cluster can neither forge a log line nor steer the terminal."""

    def formatMessage(self, record: logging.LogRecord) -> str:
        return one_line(super().formatMessage(record))
