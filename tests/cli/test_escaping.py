import csv
import io
import json
import logging

import pytest

from probekeeper import logs
from probekeeper.cli.common import Format, print_records

PERSIAN = "می\u200cخواهم\u200d"
DANGEROUS = "\x1b\r\x07\x7f\x85\x9b\u2028\u202e\u2066"
RECORD = {"notes": f"{PERSIAN}{DANGEROUS}\n\\", "evidence": {"title": DANGEROUS}}


@pytest.mark.parametrize("output", Format)
def test_no_format_prints_controls_or_drops_joiners(capsys, output):
    print_records([RECORD], output, ["notes"])
    printed = capsys.readouterr().out
    assert not set(DANGEROUS) & set(printed)
    assert f"{PERSIAN}\\u001b" in printed
    if output in (Format.JSON, Format.JSONL):
        assert json.loads(printed) == (RECORD if output is Format.JSONL else [RECORD])
    elif output is Format.CSV:
        (row,) = csv.DictReader(io.StringIO(printed))
        assert json.loads(row["evidence"]) == RECORD["evidence"]


def test_a_host_gets_the_log_escaped(monkeypatch, caplog):
    package = logging.getLogger("probekeeper")
    monkeypatch.setattr(package, "handlers", [])
    monkeypatch.setattr(package, "propagate", True)
    logs.escape_for_host()
    package.getChild("cycle").warning("Title: %s", f"100%\u202e{PERSIAN}")
    assert caplog.messages == [f"Title: 100%\\u202e{PERSIAN}"]
