"""Loopback stand-ins for all three witnesses."""

from contextlib import ExitStack, contextmanager
from types import SimpleNamespace

from tests.support.archive_server import ArchiveServer
from tests.support.ooni_server import Ooni
from tests.support.stand_in import Answer, StandIn

RDAP = {"content-type": "application/rdap+json"}


class Registry(StandIn):
    """IANA's file and one RDAP server. A domain that was not registered with `add` gets a 404."""

    def __init__(self, endings=("example", "com", "org", "net", "ke")):
        super().__init__()
        self.bootstrap_url = f"{self.url}/dns.json"
        self.services = [[list(endings), [f"{self.url}/rdap/"]]]
        self.answers = {}

    def add(self, domain, created="2010-01-01", expires="2099-01-01", statuses=("active",)):
        days = {"registration": created, "expiration": expires}
        events = [{"eventAction": action, "eventDate": f"{day}T08:00:00Z"} for action, day in days.items()]
        record = {"objectClassName": "domain", "ldhName": domain.upper(), "status": list(statuses), "events": events}
        self.answers[domain] = Answer(record, headers=RDAP)

    @property
    def asked(self):
        return [request.path.rpartition("/")[2] for request in self.requests if "/domain/" in request.path]

    def answer(self, request):
        if request.path == "/dns.json":
            return Answer({"version": "1.0", "services": self.services})
        if request.path.startswith("/rdap/domain/"):
            return self.answers.get(request.path.rpartition("/")[2], Answer(b"", 404, RDAP))
        return super().answer(request)


@contextmanager
def witness_servers():
    """Gives `registry`, `archive` and `ooni`, and the `settings` that point at them."""
    with ExitStack() as stack:
        registry, archive, ooni = (stack.enter_context(server()) for server in (Registry, ArchiveServer, Ooni))
        settings = {
            "witnesses": ["rdap", "archive", "ooni"],
            "rdap_bootstrap_url": registry.bootstrap_url,
            "wayback_url": archive.url,
            "ooni_url": ooni.url,
            "blocking_evidence": "ooni",
        }
        yield SimpleNamespace(registry=registry, archive=archive, ooni=ooni, settings=settings)
