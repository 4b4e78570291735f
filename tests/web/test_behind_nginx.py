"""The manual's nginx configuration, as it is written there."""

import re
import socket

import pytest
import requests
import trustme

from tests.lab.plan import unpacked
from tests.support.review import OWN
from tests.support.services import ROOT, Service

pytestmark = pytest.mark.slow


class Nginx(Service):
    def __init__(self, app_address, authority):
        super().__init__()
        certificate = authority.issue_cert("127.0.0.1")
        certificate.private_key_and_cert_chain_pem.write_to_path(self.folder / "review.pem")
        server = re.search("```nginx(.*?)```", (ROOT / "docs/review.md").read_text(), re.DOTALL)[1]
        server = re.sub(r"/etc/ssl/review\.\w+", str(self.folder / "review.pem"), server)
        server = server.replace("listen 443", f"listen 127.0.0.1:{self.port}")
        server = server.replace("http://127.0.0.1:8765", app_address)
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        folders = " ".join(f"{kind}_temp_path {kind};" for kind in kinds)
        config = (
            f"daemon off; master_process off; user root root; pid nginx.pid; events {{}} http {{ {folders} {server} }}"
        )
        (self.folder / "nginx.conf").write_text(config)

    def command(self):
        return [unpacked("usr/sbin/nginx"), "-e", "stderr", "-p", self.folder, "-c", self.folder / "nginx.conf"]

    def is_ready(self):
        with socket.socket() as knock:
            return knock.connect_ex(("127.0.0.1", self.port)) == 0


def test_a_volunteer_is_invited_and_decides_over_tls(served, queue, tmp_path):
    address, _, token = served.partition("/login?token=")
    (authority := trustme.CA()).cert_pem.write_to_path(tmp_path / "ca.pem")
    with Nginx(address, authority) as nginx, requests.Session() as coordinator, requests.Session() as volunteer:
        origin = f"https://127.0.0.1:{nginx.port}"
        for session in (coordinator, volunteer):
            session.verify, session.trust_env = str(tmp_path / "ca.pem"), False
            session.headers.update(OWN)
        assert coordinator.get(f"{origin}/login?token={token}").url == f"{origin}/name"
        asked = {"change": "invite", "name": "heron", "lists": "ir"}
        page, _, secret = coordinator.post(f"{origin}/api/people", json=asked).json()["link"].partition("#")
        assert page == f"{origin}/join"
        joined = volunteer.post(f"{origin}/api/join", json={"token": secret})
        assert {"Secure", "HttpOnly"} <= set(joined.headers["set-cookie"].split("; "))
        assert volunteer.get(f"{origin}/lists/ir/").url == f"{origin}/lists/ir"

        header, row = volunteer.get(f"{origin}/lists/ir/queue.csv").text.splitlines()[:2]
        # Past nginx's default limit, and sent in pieces, which the app takes only with a stated length.
        sheet = [f"{header}\n{row.replace(',,', ',yes,', 1)}\n".encode(), b"\n" * 2**21]
        assert volunteer.post(f"{origin}/api/sheet", data=iter(sheet)).json()["remark"] == "Decisions imported: 1."
    assert len(queue.proposals()) == 3
