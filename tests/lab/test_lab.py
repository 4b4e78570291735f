"""The lab is what the other tests take it for."""

import json
import sys
from pathlib import Path

import pytest

from tests.lab import IN_THE_LAB, inside
from tests.lab.plan import server_environment
from tests.lab.proxies import SOCKS_ADDRESS

pytestmark = IN_THE_LAB

HANDSHAKE = """
import socket, ssl, sys
connection = socket.create_connection((sys.argv[1], 1080))
connection.sendall(bytes([5, 1, 0]))
connection.recv(2)
connection.sendall(bytes([5, 1, 0, 3, 15]) + b"secure-news.org" + (443).to_bytes(2))
connection.recv(10)
context = ssl.create_default_context(cafile="authority.pem")
context.set_alpn_protocols(["h2", "http/1.1"])
print(context.wrap_socket(connection, server_hostname="secure-news.org").selected_alpn_protocol())
"""


def test_every_route_ends_in_the_lab(lab):
    routes = lab.run("ip", "-json", "route", "show", "table", "all", **server_environment())
    assert {route["dev"] for route in json.loads(routes.stdout)} == {"lo"}


def test_it_refuses_to_start_in_the_namespace_of_the_machine(lab):
    with pytest.raises(SystemExit, match="shares the machine's net namespace"):
        inside.check_sealed({"net": str(Path("/proc/self/ns/net").readlink())})


def test_it_refuses_to_start_where_an_interface_already_works(lab):
    check = f"import runpy; runpy.run_path({inside.__file__!r})['check_sealed']({{}})"
    done = lab.run(sys.executable, "-c", check, **server_environment())
    assert done.returncode == 1
    assert "working interface" in done.stderr


def test_the_socks_server_resolves_names_and_nginx_speaks_h2(lab):
    done = lab.run(sys.executable, "-c", HANDSHAKE, SOCKS_ADDRESS)
    assert done.stdout == "h2\n", done.stderr
