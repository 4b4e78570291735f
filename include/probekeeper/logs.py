"""Sends the package's log to standard error, as lines for people or as JSON for collectors."""

import json
import logging
import re
import sys
from datetime import UTC, datetime
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from probekeeper.settings.groups import OperationSettings

# Control characters, line separators and direction overrides, with which a page could rewrite the terminal.
# The joiners and direction marks that Persian and Arabic need are not among them.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(" ", text)


def escaped(text: str) -> str:
    """Writes each unprintable character but the line feed as JSON does, so JSON text keeps its meaning."""
    return _UNPRINTABLE.sub(lambda found: "\n" if found[0] == "\n" else f"\\u{ord(found[0]):04x}", text)


def describe_bug(error: Exception) -> str:
    """Returns the message for an unexpected error, and sends its traceback to the debug log."""
    logging.getLogger(__name__).debug("The fault in full:", exc_info=error)
    return (
        f"probekeeper has a bug ({type(error).__name__}: {str(error)[:300]}). What was finished is kept. "
        "Run again with PROBEKEEPER_LOG_LEVEL=debug, and report what it prints."
    )


class _Handler(logging.Handler):
    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def emit(self, record: logging.LogRecord) -> None:
        from probekeeper.urls import without_credentials

        message, level = without_credentials(self.format(record)), record.levelname.lower()
        if self._as_json:
            at = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
            fields = getattr(record, "fields", {})
            line = json.dumps({"time": at, "level": level, "logger": record.name, "message": message, **fields})
        else:
            prefix = "" if record.levelno <= logging.INFO else f"{level}: "
            line = prefix + escaped(message).replace("\n", "\n  ")
        # Looked up each time, because a progress bar swaps the stream.
        print(line, file=sys.stderr, flush=True)


class _Escaper(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        record.msg, record.args = escaped(record.getMessage()), ()


def escape_for_host() -> None:
    """Escapes the package's log on its way to the handlers of a host, such as Airflow."""
    logging.getLogger("probekeeper").handlers = [_Escaper()]


def configure_logging(settings: "OperationSettings | None" = None) -> None:
    logger = logging.getLogger("probekeeper")
    logger.handlers = [_Handler(as_json=settings is not None and settings.log_format == "json")]
    logger.setLevel(settings.log_level.upper() if settings else logging.INFO)
    logger.propagate = False
