import pytest
from sqlalchemy import insert

from probekeeper.curation.decisions import Decider
from probekeeper.curation.newcomers import vet_addition
from probekeeper.curation.proposals import Action, Draft
from probekeeper.curation.queue import raise_proposals
from probekeeper.curation.safety import check_settings, load_safety
from probekeeper.errors import InputError
from probekeeper.lists.importing import import_lists
from probekeeper.publish.export import export_patches
from probekeeper.publish.steps import publish
from probekeeper.store.schema.lists import lists
from tests.support.lists import commit_all, csv_text, git, released, site, write_list
from tests.support.subjects import page


@pytest.fixture
def opened(configured, home):
    """Opens a home that has `vote`, a theme list for Kenya, with these tables of settings."""
    with (ws := configured()).db.write() as connection:
        connection.execute(insert(lists).values(name="vote", origin="", imported_at=ws.now(), country="ke"))
    return lambda **tables: configured(lists=tables, browser="off")


def decide(ws, method, *arguments):
    with ws.db.write() as connection:
        return getattr(Decider(connection, ws.settings, ws.now(), "curator"), method)(*arguments)


def test_the_countrys_rules_bind_every_way_onto_the_list(opened):
    ws = opened(ke={"deny": [".il"]}, vote={"sensitive_categories": ["MILX"]})
    assert check_settings(ws) == []
    decide(ws, "add", "vote", site("a"), "POLR")
    with ws.db.write() as connection:
        [waiting] = raise_proposals(connection, [Draft("vote", Action.ADD, site("b"), "POLR", "")], "test", ws.now())
    for refusal, *decision in [
        ("deny rule", "add", "vote", "https://news.il/", "NEWS"),
        ("MILX", "add", "vote", site("c"), "MILX"),
        ("PORN", "add", "vote", "https://porn.example/", "NEWS"),
        ("HATE", "approve", waiting, "", "HATE"),
        ("PROV", "recategorise", "vote", site("a"), "PROV"),
    ]:
        with pytest.raises(InputError, match=refusal):
            decide(ws, *decision)


def test_a_page_is_read_before_it_is_added_whatever_its_category(opened, proxied_web):
    proxied_web.serve("http://plain.example/", page("health", 1, extra="<p>" + "Free porn, XXX and hentai. " * 3))
    with pytest.raises(InputError, match="PORN"):
        vet_addition(opened(), "vote", "http://plain.example/")
    assert vet_addition(opened(ke={"sensitive_categories": ["PORN"]}), "vote", "http://plain.example/") is None


def test_a_list_may_narrow_its_countrys_categories_and_never_widen_them(opened):
    ws = opened(ke={"sensitive_categories": ["MILX", "HATE"]}, vote={"sensitive_categories": ["MILX", "PORN"]})
    assert load_safety(ws).policy_for("vote").sensitive_categories == ("MILX",)


def test_a_later_rule_keeps_a_row_out_of_the_next_release(opened):
    ws = opened(ke={"sensitive_categories": ["MILX"]})
    publish(ws)
    for url, code in (site("kept"), "POLR"), ("https://news.il/", "NEWS"), (site("armed"), "MILX"):
        decide(ws, "add", "vote", url, code)
    publish(ws)
    assert len(released(ws, "lists/vote.txt").split()) == 3
    publish(opened(ke={"deny": [".il"]}))
    assert released(ws, "lists/vote.txt").split() == [site("kept")]


def test_it_is_exported_as_a_patch_to_its_countrys_file(opened, tmp_path):
    ws, repository = opened(), tmp_path / "repository"
    file = write_list(repository / "lists", "ke", csv_text("old", "kept"))
    commit_all(repository)
    for url in site("old"), site("new"), site("kept"), "https://news.il/":
        decide(ws, "add", "vote", url, "POLR")
    decide(ws, "retire", "vote", site("kept"))
    ws = opened(ke={"deny": [".il"]})
    with pytest.raises(InputError, match="--upstream"):
        list(export_patches(ws, ["vote"]))
    [named] = export_patches(ws, ["vote"], upstream=str(repository))
    import_lists(ws, [str(repository)])
    [export] = export_patches(ws, ["vote"])
    assert export.patch == named.patch
    (tmp_path / "vote.patch").write_bytes(export.patch)
    git(repository, "apply", tmp_path / "vote.patch")
    assert [row.split(",")[0] for row in file.read_text().splitlines()[1:]] == [site("old"), site("kept"), site("new")]
