from contextlib import ExitStack

import pytest

from probekeeper.audit.steps import audit_list
from probekeeper.curation.decisions import Decider
from tests.support.archive_server import ArchiveServer
from tests.support.scenes import numbered, site_page
from tests.support.stand_in import Answer, StandIn


class SmallRegistry(StandIn):
    """Every .example name is registered since 2010, unless `created` has another day for it, or None."""

    def __init__(self):
        super().__init__()
        self.created = {}

    def answer(self, request):
        if request.path == "/dns.json":
            return Answer({"services": [[["example"], [self.url]]]})
        day = self.created.get(request.path.rpartition("/")[2], "2010-01-01")
        record = {"objectClassName": "domain", "events": [{"eventAction": "registration", "eventDate": day}]}
        return Answer(record) if day else Answer({"errorCode": 404}, 404)


class Review:
    """A list called ke, of a few live rows and those that a test plants. Rows were listed on 2024-01-01."""

    def __init__(self, scene, web, archive, registry):
        self.scene, self.web, self.archive, self.registry = scene, web, archive, registry
        self.urls, self.notes, self.category = [], {}, "NEWS"
        for url in numbered(6, "steady"):
            self.plant(url, site_page(url))

    def plant(self, url, reply, *, as_listed=None):
        url = url if "://" in url else f"http://{url}.example/"
        self.urls.append(url)
        self.web.serve(url, reply)
        if as_listed:
            self.archive.add(url, "2024-01-05", as_listed.body)
        return url

    def audit(self, day=100, **options):
        self.scene.list("ke", self.urls, notes=self.notes, category=self.category)
        self.scene.go_to(day)
        return audit_list(self.scene.ws, self.scene.sources["ke"], **options)

    @property
    def queue(self):
        found = self.scene.proposals()
        assert len({(one["url"], one["action"]) for one in found}) == len(found)
        return {one["url"]: one for one in found}

    @property
    def actions(self):
        return {url: one["action"] for url, one in self.queue.items()}

    def decide(self, how, *arguments):
        ws = self.scene.ws
        with ws.db.write() as connection:
            return getattr(Decider(connection, ws.settings, ws.now(), "Wanjiru"), how)(*arguments)


@pytest.fixture
def review(scene, proxied_web, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with ExitStack() as servers:
        archive, registry = servers.enter_context(ArchiveServer()), servers.enter_context(SmallRegistry())
        scene.configure(wayback_url=archive.url, rdap_bootstrap_url=f"{registry.url}/dns.json", harvest_sources=())
        yield Review(scene, proxied_web, archive, registry)
