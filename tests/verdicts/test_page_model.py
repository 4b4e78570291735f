import json
import subprocess
import sys

import pytest

from probekeeper.capture import warc
from probekeeper.errors import InputError
from probekeeper.reading.page import read_page
from probekeeper.verdicts.judge import BUILT_IN_MODEL, Judge
from probekeeper.verdicts.pages.classifier import PageClassifier
from probekeeper.verdicts.pages.cues import gather_cues
from probekeeper.verdicts.pages.features import features_of
from probekeeper.verdicts.pages.model import PageModel
from probekeeper.verdicts.refreshing import load_judge
from probekeeper.verdicts.signatures import Signatures
from tests.support.answers import HOME, NEWS, answer, page, visit


def test_the_model_catches_what_no_signature_proves():
    html = page("lantern.example", "<h1>lantern.example</h1><p>Asking price 900. Buy now, with escrow.</p>")
    reading = read_page(HOME, html.encode())
    assert PageClassifier(Signatures(), None).classify(reading).kind == "content"
    judgement = Judge().assess(visit(answer(html))).judgement
    assert judgement.verdict == "parked" and judgement.evidence["model"]["parked"] >= 0.9


def test_the_model_is_numbers_and_survives_a_round_trip():
    data = BUILT_IN_MODEL.read_bytes()
    assert set(json.loads(data)) == {"format", "features", "labels", "intercepts", "buckets", "weights"}
    assert PageModel.from_bytes(data).to_bytes() == data


@pytest.mark.parametrize(
    "change", [{"format": 2}, {"features": 0}, {"weights": [[1]]}, {"labels": ["x"]}, {"buckets": []}]
)
def test_an_unusable_model_is_refused(change):
    with pytest.raises(InputError, match="probekeeper train"):
        Judge(model=json.dumps(json.loads(BUILT_IN_MODEL.read_bytes()) | change).encode())


@pytest.mark.slow
def test_judging_imports_no_training_library():
    code = (
        "import sys, probekeeper.verdicts.refreshing as s; "
        "s.Judge(); assert not {'sklearn', 'scipy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.slow
def test_train_learns_a_new_template(cli, workspace, tmp_path):
    notice = page("Zorb", "<p>Zorblat quenmi dravok ulsta.</p>")
    pages = {f"http://s{number}.example/": (notice, "parked") if number % 2 else (NEWS, "live") for number in range(30)}
    archive, labels = tmp_path / "pages.warc.gz", tmp_path / "labels.csv"
    archive.write_bytes(b"".join(warc.encode(visit(answer(html, url=url)), None) for url, (html, _) in pages.items()))
    rows = "".join(f"{url},{label}\n" for url, (_, label) in pages.items())
    labels.write_text(f"url,label\nhttp://absent.example/,live\nhttp://s0.example/,odd\n{rows}")

    done = cli("train", archive, labels)

    assert "30 pages" in done.stdout and "line 2" in done.stderr and "line 3" in done.stderr
    assert load_judge(workspace).version != Judge().version
    model = PageModel.from_bytes(workspace.snapshots.get("models/page-model.json"))
    assert model.probabilities(features_of(gather_cues(read_page(HOME, notice.encode()), Signatures())))["parked"] > 0.8
    labels.write_text("url,label\nhttp://s0.example/,live\n")
    assert "both live and other" in cli("train", archive, labels, expect=1).stderr
