"""Collects the files, addresses and servers of a lab before it starts."""

import os
from pathlib import Path

TOOLS = Path(__file__).resolve().parents[2] / ".tools" / "lab"
DEBIAN = TOOLS / "debian"


def unpacked(pattern):
    """A file of Debian's. What the system already had was not unpacked."""
    for root in (DEBIAN, Path("/")):
        if found := sorted(root.glob(pattern)):
            return found[-1]
    raise FileNotFoundError(f"The lab lacks {pattern}. Delete {TOOLS} and run `make tools`.")


def server_environment():
    programs = [DEBIAN / folder for folder in ("usr/sbin", "usr/bin", "sbin", "bin")]
    libraries = [*DEBIAN.glob("usr/lib/*-linux-*"), *DEBIAN.glob("lib/*-linux-*")]
    return {
        "PATH": ":".join(map(str, [*programs, *os.get_exec_path(), "/usr/sbin", "/sbin"])),
        "LD_LIBRARY_PATH": ":".join(map(str, libraries)),
        "LANG": "C.UTF-8",
    }


class Plan:
    def __init__(self, folder):
        self.folder = folder
        self.addresses = set()
        self.servers = []
        self.raw_servers = []
        # The lab's file for each of the machine's that it hides.
        self.mounts = {}

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def serve(self, name, address, port, *commands, **variables):
        """Runs the commands in turn, in the folder `name`. The last is the server, ready once its port is open."""
        (self.folder / name).mkdir(exist_ok=True)
        self.addresses.add(address)
        commands = [list(map(str, command)) for command in commands]
        self.servers.append({"name": name, "listens": [address, port], "commands": commands, "variables": variables})
