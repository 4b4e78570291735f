"""Scripts rely on the Python API's names, parameters and keys. These tables may only grow."""

import subprocess
from pathlib import Path

import pytest

import probekeeper as pk
from scripts.freeze_release import api_surface
from tests.support.scenes import write_list

PARAMETERS = {
    "pk.check": "urls",
    "pk.check_archive": "path urls=None",
    "pk.judge": "url body status=200 headers={} earlier=None",
    "pk.read_list": "path",
    "pk.open": "home=None",
    "home.statuses": "list=None",
    "home.captures": "url",
    "home.lifetimes": "list=None",
    "home.scorecard": "",
    "home.close": "",
}
KEYS = {
    "judge": "url captured_at verdict reason rule flags target evidence",
    "rows": "url category_code category_description date_added source notes",
    "problems": "file line cause rejected",
    "statuses": "url status verdict reason strikes pinned last_checked_at last_good_at next_visit_at lists "
    "retired_from",
    "captures": "url id captured_at origin verdict rule reason evidence flags target title http_status final_url "
    "failure judge_version void warc_key warc_offset strike",
    "lifetimes": "list url category_code listed timeline entry_days exit_days died exit_days_without_revival "
    "died_without_revival",
    "scorecard": "list rows breadth depth freshness efficiency upkeep median_lifetime_days median_low_days "
    "median_high_days median_without_revival_days followed deaths dead_at_first_sight categories topics judged alive "
    "median_age_days wasted_share dead failing duplicates open_proposals unreachable days_since_last_addition "
    "always_on step_off step_on oscillating always_off survival_note first_task",
}


def test_no_name_or_parameter_has_gone():
    promised = {f"{name} {n} {word}" for name, words in PARAMETERS.items() for n, word in enumerate(words.split())}
    assert promised | PARAMETERS.keys() <= set(api_surface())
    assert all(callable(getattr(pk, name[3:])) for name in PARAMETERS if name.startswith("pk."))


@pytest.mark.parametrize("packed", sorted(Path(__file__).parent.glob("*.tar.xz")), ids=lambda path: path.name)
def test_a_released_home_is_read_unchanged_with_every_key(packed, home, tmp_path):
    home.mkdir()
    subprocess.run(["tar", "-xJf", packed, "-C", home], check=True)
    before = {path: path.read_bytes() for path in home.rglob("*") if path.is_file()}
    listed = pk.read_list(write_list(tmp_path / "xa.csv", ["http://a.example/", "not a url"]))
    found = {"judge": [pk.judge("http://a.example/", "", 404)], **listed}
    with pk.open(home) as opened:
        found |= {name: getattr(opened, name)() for name in ("statuses", "lifetimes", "scorecard")}
        found["captures"] = opened.captures("http://heart-friends.example/")
    for name, keys in KEYS.items():
        assert set(keys.split()) <= found[name][0].keys(), name
    assert {path: path.read_bytes() for path in home.rglob("*") if path.is_file()} == before
