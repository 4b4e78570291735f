"""An audit, from a clone of upstream to a branch in it."""

import csv
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.lab import IN_THE_LAB
from tests.lab.archive import SOLD, STEADY, TIMEMAP
from tests.lab.kenya import FATES, SETTINGS
from tests.lab.scenarios import ORDINARY_SITES
from tests.support.scenes import write_list

pytestmark = IN_THE_LAB


def git(clone, *arguments):
    person = ["-c", "user.name=A curator", "-c", "user.email=curator@example.org"]
    return subprocess.run(["git", "-C", clone, *person, *arguments], capture_output=True, text=True, check=True).stdout


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("audit")


@pytest.fixture(scope="module")
def queued(corpus, lab, kenya, folder, model_folder):
    lists = folder / "clone" / "lists"
    lists.mkdir(parents=True)
    for name in ("ke.csv", "global.csv", "00-LEGEND-new_category_codes.csv"):
        shutil.copyfile(corpus / "test-lists" / name, lists / name)
    with (lists / "global.csv").open("a") as file:
        file.writelines(f"{url},NEWS,News Media,2020-01-01,,\n" for url in with_fate(kenya, "on the global list"))
    for command in (["init"], ["add", "."], ["commit", "-m", "Upstream"]):
        git(folder / "clone", *command)
    (folder / "probekeeper.toml").write_text(f'{SETTINGS}embedding_model = "{model_folder}"')
    [summary] = lab.probekeeper(folder, "audit", lists / "ke.csv")
    assert (summary["witnesses_down"], summary["skipped"]) == ({}, [])
    return lab.probekeeper(folder, "proposals")


def with_fate(kenya, *fates):
    return {url for url, fate in kenya.fates.items() if fate in fates}


@pytest.mark.parametrize("fate", FATES)
def test_each_planted_fate_is_queued_rightly(queued, kenya, fate):
    count, right = FATES[fate]
    found = [one for one in queued if one["url"] in with_fate(kenya, fate)]
    assert [(one["action"], one["strength"]) for one in found] == [right] * count * bool(right), found


def test_no_live_row_is_proposed_for_retirement(queued, kenya):
    live = with_fate(kenya, "live")
    assert len(live) > 90
    assert [one for one in queued if one["url"] in live and one["action"] not in ("merge", "inspect")] == []


def test_two_more_commands_make_a_branch(queued, lab, kenya, folder):
    person = {
        f"GIT_{role}_{part}": "curator@example.org" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")
    }
    for command in ("approve --list ke --strength confirmed", "export-patch ke --branch"):
        done = lab.run(Path(sys.executable).with_name("probekeeper"), "--home", folder, *command.split(), **person)
        assert done.returncode == 0, done.stderr
    clone = folder / "clone"
    [branch] = [name for name in git(clone, "branch", "--format=%(refname:short)").split() if "ke" in name]
    left = {row["url"] for row in csv.DictReader(git(clone, "show", f"{branch}:lists/ke.csv").splitlines())}
    assert kenya.fates.keys() - left == with_fate(kenya, "unregistered", "parked", "placeholder", "moved")
    assert left - kenya.fates.keys() == {one["target"] for one in queued if one["action"] == "move"}


def test_a_small_list_against_pywb(lab, home, tmp_path):
    lapsed, walled = "https://lapsed.com/", "https://guarded.org/"
    ordinary = [f"https://{site.host}/" for site in ORDINARY_SITES[:6]]
    listed = write_list(tmp_path / "xx.csv", [SOLD, STEADY, lapsed, walled, *ordinary])
    listed.write_text(listed.read_text().replace("2024-01-01", "2021-01-15"))
    settings = {
        "BACKFILL_ARCHIVE": TIMEMAP,
        "WITNESSES": "archive",
        "EMBEDDING_MODEL": "off",
        "HARVEST_SOURCES": "links",
    }
    lab.probekeeper(home, "audit", listed, **{f"PROBEKEEPER_{name}": value for name, value in settings.items()})
    found = {one["url"]: one for one in lab.probekeeper(home, "proposals", "--action", "retire")}
    # An archive's silence confirms nothing.
    strengths = {SOLD: "confirmed", STEADY: "unconfirmed", lapsed: "unconfirmed"}
    assert {url: one["strength"] for url, one in found.items()} == strengths
    assert "last archived alive on 2021-01-10; first archived as parked on 2021-02-10" in found[SOLD]["reason"]
