import pytest

from probekeeper.audit.steps import audit_list
from probekeeper.curation.decisions import Decider
from probekeeper.urls import host_of, platform_of
from tests.support.scenes import numbered, site_page
from tests.support.witness_servers import witness_servers


class Review:
    """A list called ke, of a few live rows and those that a test plants. Rows were listed on 2024-01-01."""

    def __init__(self, scene, web, servers):
        self.scene, self.web = scene, web
        self.archive, self.registry, self.ooni = servers.archive, servers.registry, servers.ooni
        self.urls, self.notes, self.category = [], {}, "NEWS"
        for url in numbered(6, "steady"):
            self.plant(url, site_page(url))

    def plant(self, url, reply, *, as_listed=None):
        url = url if "://" in url else f"http://{url}.example/"
        self.urls.append(url)
        self.web.serve(url, reply)
        self.registry.add(platform_of(host_of(url)))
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
    with witness_servers() as servers:
        scene.configure(**servers.settings, harvest_sources=())
        yield Review(scene, proxied_web, servers)
