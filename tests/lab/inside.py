"""Runs inside the namespaces: checks that they are sealed, starts the servers, then runs the commands that it is sent.

It reads and writes one JSON value a line. When its input ends it exits, and the kernel ends every process in the lab.
"""

import json
import os
import shlex
import socket
import ssl
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

START_SECONDS = 180
COMMAND_SECONDS = 300


def ip(*arguments, lines=None):
    return subprocess.run(["ip", *arguments], input=lines, stdout=subprocess.PIPE, text=True, check=True).stdout


def check_sealed(outer_namespaces):
    """Sends nothing: it only reads the kernel's tables."""
    for kind, outer in outer_namespaces.items():
        if str(Path(f"/proc/self/ns/{kind}").readlink()) == outer:
            sys.exit(f"The lab shares the machine's {kind} namespace.")
    # Some kernels put idle tunnel devices into every new namespace.
    if links := ip("-oneline", "link", "show", "up"):
        sys.exit(f"The lab has a working interface: {links}")
    if routes := ip("-4", "route", "show", "table", "all") + ip("-6", "route", "show", "table", "all").strip():
        sys.exit(f"The lab has a route: {routes}")


def set_up(plan):
    # An IPv6 address is tentative at first, and cannot be listened on.
    addresses = [f"address add {at} dev lo{' nodad' * (':' in at)}" for at in plan["addresses"] if at != "127.0.0.1"]
    ip("-batch", "-", lines="\n".join(["link set lo up", *addresses, f"route add {plan['silent']} dev lo", ""]))
    for target, source in plan["mounts"].items():
        if Path(target).exists():
            subprocess.run(["mount", "--no-mtab", "--bind", source, target], check=True)
    # Chromium reads its authorities from here.
    database = Path(os.environ["HOME"], ".pki", "nssdb")
    database.mkdir(parents=True)
    certutil = ["certutil", "-d", f"sql:{database}"]
    subprocess.run([*certutil, "-N", "--empty-password"], check=True)
    subprocess.run([*certutil, "-A", "-n", "lab", "-t", "C,,", "-i", "authority.pem"], check=True)


def start(server):
    *before, last = map(shlex.join, server["commands"])
    with Path(f"{server['name']}.log").open("a") as log:
        return subprocess.Popen(
            ["sh", "-c", " && ".join([*before, f"exec {last}"])],
            cwd=server["name"],
            env=os.environ | server["variables"],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        )


def wait_for(server, process):
    deadline = time.monotonic() + START_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(OSError), socket.create_connection(tuple(server["listens"]), 1):
            return
        time.sleep(0.05)
    sys.exit(f"{server['name']} did not start:\n{Path(server['name'] + '.log').read_text()[-3000:]}")


def serve_raw(address, port, reply, certificate):
    listener = socket.create_server((address, port), family=socket.AF_INET6 if ":" in address else socket.AF_INET)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    if certificate:
        context.load_cert_chain(certificate)

    def answer(plain):
        with (
            suppress(OSError),
            context.wrap_socket(plain, server_side=True) if certificate else plain as connection,
            connection.makefile("rb") as request,
        ):
            while request.readline().strip():
                pass
            connection.sendall(Path(reply).read_bytes())

    def accept():
        while True:
            threading.Thread(target=answer, args=(listener.accept()[0],), daemon=True).start()

    threading.Thread(target=accept, daemon=True).start()


def run(command, environment):
    try:
        done = subprocess.run(
            command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=COMMAND_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return [1, "", str(error)]
    return [done.returncode, done.stdout, done.stderr]


def main():
    plan = json.loads(Path("plan.json").read_text())
    check_sealed(plan["outer_namespaces"])
    set_up(plan)
    for raw in plan["raw_servers"]:
        serve_raw(*raw)
    for server, process in [(server, start(server)) for server in plan["servers"]]:
        wait_for(server, process)
    print(json.dumps("ready"), flush=True)
    for line in sys.stdin:
        print(json.dumps(run(*json.loads(line))), flush=True)


if __name__ == "__main__":
    main()
