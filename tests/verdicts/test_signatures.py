import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from probekeeper.capture.snapshot import DnsAnswer
from probekeeper.errors import InputError, ServiceError
from probekeeper.verdicts import refreshing
from probekeeper.verdicts.judge import Judge
from probekeeper.verdicts.kinds import PageKind
from probekeeper.verdicts.pages.labelled import labelled_pages
from probekeeper.verdicts.pages.phrases import expand, plain, search_keys
from probekeeper.verdicts.public_signatures import READERS, encode_sources, read_source
from probekeeper.verdicts.refreshing import SIGNATURES_KEY, load_judge, refresh_signatures
from probekeeper.verdicts.signatures import built_in_sections
from probekeeper.workspace import Workspace
from tests.support.answers import NEWS, answer, page, visit
from tests.support.scenes import write_list
from tests.support.stand_in import Answer, StandIn

HEADER = "name,scope,location_found,pattern_type,pattern,confidence_no_fp\n"
FILES = {
    "/parking-domain-ns/list.json": {"list": ["newparker.example", "registrar-servers.com", "co.uk", "a.example"]},
    "/parking-domain/list.json": {"list": ["45.0.0.7/32", "104.26.6.37/32", "0.0.0.0/0", "127.0.0.1"]},
    "/sinkholes/list.json": {"list": ["45.0.1.0/24"]},
    "/services.json": {"p": {"type": "parking", "record_types": {"ns": [{"ilike": "ns%.lander.example."}]}}},
    "/fingerprints_dns.csv": HEADER + "a,isp,dns,full,45.0.2.2,5\nb,vbw,dns,full,1.2.3.4,5\n",
    "/fingerprints_http.csv": HEADER
    + "a,isp,body,contains,Closed by Office Seventeen,5\nb,vbw,body,contains,Thanks for stopping by,5\n"
    + "c,fp,body,contains,A museum of old notices,5\nd,nat,body,contains,Thanks,5\n"
    + "e,prod,header.server,prefix,SieveBox,5\n",
}
BLAND = page("Welcome", "<p>Thanks for stopping by.</p>")


class Sources(StandIn):
    def __init__(self):
        super().__init__()
        self.answers = {path: Answer(body) for path, body in FILES.items()}

    def answer(self, request):
        return self.answers[request.path]


@pytest.fixture
def sources(monkeypatch):
    with Sources() as server:
        monkeypatch.setenv("PROBEKEEPER_MISP_LISTS_URL", server.url)
        monkeypatch.setenv("PROBEKEEPER_BLOCK_FINGERPRINTS_URL", server.url)
        monkeypatch.setenv("PROBEKEEPER_PARKING_SERVICES_URL", f"{server.url}/services.json")
        yield server


@pytest.fixture
def refreshed(sources, home):
    with Workspace.open(home) as workspace:
        refresh_signatures(workspace)
        yield workspace


def verdict(judge, body=BLAND, name_server="", address="", headers=()):
    dns = (DnsAnswer("lantern.example", (address,), (), (name_server,)),)
    return judge.assess(visit(answer(body, headers=headers), dns=dns)).judgement.verdict


def test_patterns():
    assert expand("(a|b)[ c|d]") == ["a", "a c", "ad", "b", "b c", "bd"]
    assert search_keys(["Can't find", "найден*", "不存在", "HOST (x)"]) == [
        " can t find ",
        " наиден",
        "不存在",
        " HOST x ",
    ]
    for broken in ("(a|b", "a]"):
        with pytest.raises(ValueError):
            expand(broken)


def test_plain_text():
    assert plain("404页面 – WWW.A.example, Não!", ["a.example"]) == " 404 页面 HOST nao "


def test_the_data_files_are_sound():
    classes = {
        "page",
        "site",
        "domain",
        "filler",
        "ignore",
        "discussion",
        "host",
        "hosting",
        "mishap",
        "refusal",
        "sinkhole",
        "ads",
        "shared",
    }
    for heading, entries in built_in_sections().items():
        assert heading.partition(" ")[0] in {*PageKind, *classes}
        if heading.endswith("markup"):
            assert all(entry == entry.lower() and len(entry) > 4 for entry in entries), heading
        else:
            assert max(len(expand(entry)) for entry in entries) < 600, heading
            assert not any("qq" in key for key in search_keys(entries)), heading


def is_unsafe(judge, address):
    return "unsafe" in judge.assess(visit(answer(BLAND), dns=[DnsAnswer("site.example", (address,))])).judgement.flags


def test_a_refresh_adds_what_is_specific(refreshed):
    judge = load_judge(refreshed)
    assert judge.version != Judge().version
    assert verdict(Judge(), name_server="ns1.newparker.example") == "live"
    assert verdict(judge, name_server="ns1.newparker.example") == "parked"
    assert verdict(judge, name_server="ns2.lander.example") == "parked"
    assert verdict(judge, page("", "Whois. Escrow."), address="45.0.0.7") == "parked"
    assert verdict(judge, address="45.0.2.2") == "blocked"
    assert verdict(judge, page("", "Closed by Office Seventeen")) == "blocked"
    assert verdict(judge, "", headers=[("Server", "SieveBox 2")]) == "blocked"
    assert is_unsafe(judge, "45.0.1.9")


def test_a_refresh_leaves_out_what_would_hit_live_sites(refreshed):
    judge = load_judge(refreshed)
    assert {verdict(judge, name_server=name) for name in ("dns1.registrar-servers.com", "ns.a.co.uk")} == {"live"}
    assert {verdict(judge, address=address) for address in ("104.26.6.37", "127.0.0.1", "1.2.3.4")} == {"live"}
    assert verdict(judge, page("Museum", "A museum of old notices: Closed by Office Seventeen")) == "live"
    assert verdict(judge, NEWS, address="45.0.2.2", headers=[("Server", "SieveBox 2")]) == "live"


@pytest.mark.parametrize(
    "failure",
    [Answer("", 500), Answer("<html>Sign in"), Answer({"list": []}), Answer('{"list": ["a.exa'), Answer(b" " * 5001),
     Answer("", 302, {"Location": "/parking-domain-ns/list.json"})],
    ids=["fault", "portal", "empty", "cut", "huge", "loop"],
)  # fmt: skip
def test_a_failed_source_keeps_its_old_signatures(sources, refreshed, failure, monkeypatch):
    monkeypatch.setattr(refreshing, "MAX_SOURCE_BYTES", 5000)
    sources.answers["/parking-domain-ns/list.json"] = failure
    sources.answers["/sinkholes/list.json"] = Answer({"list": ["45.0.3.3"]})
    with pytest.raises(ServiceError, match="misp_name_servers"):
        refresh_signatures(refreshed)
    judge = load_judge(refreshed)
    assert verdict(judge, name_server="ns1.newparker.example") == "parked"
    assert is_unsafe(judge, "45.0.3.3")


@pytest.mark.parametrize("data", [b"{", b"[]", b'{"format": 99, "sources": {}}'])
def test_unusable_stored_signatures_do_not_stop_a_cycle(workspace, data, caplog):
    workspace.snapshots.put(SIGNATURES_KEY, data)
    assert load_judge(workspace).version == Judge().version
    assert "refresh-signatures" in caplog.text


def test_loading_creates_no_home(workspace, home):
    load_judge(workspace)
    assert not home.exists()


@pytest.mark.slow
def test_the_command(sources, cli):
    assert {"source": "misp_sinkholes", "signatures": 1} in cli.records("refresh-signatures")
    sources.answers["/services.json"] = Answer("", 404)
    assert "old signatures are kept" in cli("refresh-signatures", expect=1).stderr


JSON = st.recursive(
    st.sampled_from([None, 1, "%", "a.example", "45.0.0.1", "::/0", "parking"]),
    lambda inner: (
        st.lists(inner) | st.dictionaries(st.sampled_from(["list", "type", "record_types", "ns", "a"]), inner)
    ),
    max_leaves=6,
)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(JSON.map(json.dumps) | st.text(',"\n:/[.aisp5', max_size=30).map(HEADER.__add__))
def test_a_download_is_either_refused_or_usable(text):
    for source in READERS:
        try:
            sections = read_source(source, text.encode())
        except InputError:
            continue
        assert verdict(Judge(encode_sources({source: sections})), NEWS, address="203.0.113.5") == "live"


@pytest.mark.slow
def test_the_weekly_command_warns_if_the_daily_one_has_stopped(cli, sources, tmp_path):
    cli("import", write_list(tmp_path / "xa.csv", ["http://a.example/"]))
    cli("publish", env={"PROBEKEEPER_TIMESTAMP_DAYS": "2"})
    assert "Probes refuse this store" in cli("refresh-signatures", env={"PROBEKEEPER_TIMESTAMP_DAYS": "30"}).stderr


@pytest.mark.slow
def test_the_real_lists_harm_no_real_page(corpus):
    names = ("misp-parking-domain-ns.json", "misp-parking-domain.json", "misp-sinkholes.json", "parking_services.json")
    files = zip(READERS, (*names, "fingerprints_dns.csv", "fingerprints_http.csv"), strict=True)
    read = {source: read_source(source, (corpus / "signatures" / name).read_bytes()) for source, name in files}
    built_in, judge = Judge(), Judge(encode_sources(read))
    assert verdict(judge, name_server="ns1.kirklanddc.com") == "parked"
    assert verdict(judge, name_server="ns1.wordpress.com") == "live"
    for labelled in labelled_pages(corpus / "pages.warc.gz", corpus / "pages.csv"):
        before = built_in.assess(labelled.snapshot)
        if before.judgement.verdict is labelled.label:
            after = judge.assess(labelled.snapshot, reading=before.reading)
            assert after.judgement.verdict is labelled.label, (labelled.snapshot.url, after.judgement)
