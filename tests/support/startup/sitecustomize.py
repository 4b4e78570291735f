"""Notes each crash of the judge in a file. Every Python process that a test starts runs this, through PYTHONPATH."""

import logging
import os
from pathlib import Path


def _note(record):
    if record.levelno >= logging.WARNING:
        with Path(os.environ["JUDGE_CRASHES_FILE"]).open("a", encoding="utf-8", errors="replace") as notes:
            print(record.getMessage(), file=notes)
    return True


if "JUDGE_CRASHES_FILE" in os.environ:
    _logger = logging.getLogger("probekeeper.verdicts.judge")
    # Whatever log level the process is given.
    _logger.setLevel(logging.WARNING)
    _logger.addFilter(_note)
