"""Real servers on loopback, each with ports and a folder of its own. They can be stopped, killed and started again."""

import contextlib
import json
import os
import pwd
import random
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

ROOT = Path(__file__).resolve().parents[2]
TOOLS = Path(os.environ.get("PK_TEST_TOOLS") or ROOT / ".tools")
HOST = "127.0.0.1"

_given_ports = set()


def find_programs(name):
    """Every copy of a program: in .tools/, then on PATH, then where Debian keeps PostgreSQL."""
    folders = [TOOLS / "bin", *os.get_exec_path(), *sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)]
    return [found for folder in folders if (found := shutil.which(name, path=folder))]


def need_program(*names):
    """The first of these programs that is installed. Skips the test if none is."""
    for name in names:
        if found := find_programs(name):
            return found[0]
    pytest.skip(f"needs {names[0]}, which `make test` installs")


def free_port():
    # Below the range that the kernel hands to clients, one of which could take the port before the server binds it.
    while True:
        port = random.SystemRandom().randrange(12000, 32000)
        with socket.socket() as follow_up, contextlib.suppress(OSError):
            follow_up.bind((HOST, port))
            if port not in _given_ports:
                _given_ports.add(port)
                return port


def wait_for(condition, what, seconds=180, pause=0.1):
    """Polls until the condition gives something true, and returns that."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"Gave up waiting for {what}"
        time.sleep(pause)
    return result


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def family_of(pid):
    """A process and all its descendants."""
    try:
        parent = psutil.Process(pid)
        return [parent, *parent.children(recursive=True)]
    except psutil.NoSuchProcess:
        return []


def sockets_of(pid):
    """Of a process and its descendants. Airflow hides a task's process from every user but root."""
    found = []
    for member in family_of(pid):
        with suppress(psutil.AccessDenied, psutil.NoSuchProcess):
            found += member.net_connections()
    return found


def kill_family(process):
    """SIGKILL for a Popen and all its descendants, as when a machine loses power."""
    family = family_of(process.pid) if process.poll() is None else []
    for member in family:
        with contextlib.suppress(psutil.NoSuchProcess):
            member.kill()
    process.wait()
    wait_for(lambda: not any(map(is_alive, family)), "killed processes to end")


class Service:
    """As a context manager, starts the server and removes it with its data afterwards."""

    stop_signal = signal.SIGTERM

    def __init__(self):
        # Not pytest's folder, which only its owner may enter: PostgreSQL may run as another user.
        self.folder = Path(tempfile.mkdtemp(prefix=f"pk-{type(self).__name__.lower()}-"))
        self.log = self.folder / "server.log"
        self.port = free_port()
        self.process = None
        self.popen_options = {}

    def command(self):
        raise NotImplementedError

    def is_ready(self):
        raise NotImplementedError

    def start(self):
        """Does nothing if the server is running. Keeps the ports and data of an earlier start."""
        if self.process and self.process.poll() is None:
            return self
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                self.command(), cwd=self.folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log, **self.popen_options
            )
        wait_for(self._is_up, type(self).__name__)
        return self

    def _is_up(self):
        assert self.process.poll() is None, self.log.read_text(errors="replace")[-3000:]
        return self.is_ready()

    def stop(self):
        self.process.send_signal(self.stop_signal)
        self.process.wait(120)

    def kill(self):
        if self.process:
            kill_family(self.process)

    def close(self):
        self.kill()
        shutil.rmtree(self.folder, ignore_errors=True)

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.close()
            raise

    def __exit__(self, *_exception):
        self.close()


class Postgres(Service):
    stop_signal = signal.SIGINT

    def __init__(self, user="probekeeper", password=None):
        need_program("initdb")
        account = {}
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            account = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        self.programs = self._programs_open_to(account)
        super().__init__()
        self.popen_options = account
        self.user, self.password = user, password or secrets.token_hex(8)
        (self.folder / "password").write_text(self.password)
        if account:
            for path in (self.folder, self.folder / "password"):
                os.chown(path, account["user"], account["group"])
        options = ["-D", "data", "-U", user, "--pwfile=password", "-A", "scram-sha-256", "-E", "UTF8", "--no-locale"]
        subprocess.run(
            [self.programs / "initdb", *options, "--no-sync"],
            cwd=self.folder,
            stdout=subprocess.DEVNULL,
            check=True,
            **account,
        )

    @staticmethod
    def _programs_open_to(account):
        for initdb in find_programs("initdb"):
            with contextlib.suppress(PermissionError):
                if subprocess.run([initdb, "--version"], cwd="/", capture_output=True, **account).returncode == 0:
                    return Path(initdb).resolve().parent
        pytest.skip("needs a PostgreSQL that the user nobody can run, since it refuses to run as root")

    def command(self):
        settings = [f"listen_addresses={HOST}", f"port={self.port}", "unix_socket_directories=", "fsync=off"]
        # Leaves no segment in /dev/shm when it is killed.
        settings.append("dynamic_shared_memory_type=mmap")
        return [self.programs / "postgres", "-D", "data", *(f"--{setting}" for setting in settings)]

    def url(self, database="postgres"):
        return f"postgresql://{self.user}:{self.password}@{HOST}:{self.port}/{database}"

    def is_ready(self):
        import psycopg2

        with contextlib.suppress(psycopg2.OperationalError):
            self.execute("SELECT 1")
            return True
        return False

    def execute(self, statement):
        import psycopg2

        with contextlib.closing(psycopg2.connect(self.url(), connect_timeout=30)) as connection:
            connection.autocommit = True
            connection.cursor().execute(statement)

    def new_database(self, name=None):
        """The URL of an empty database."""
        name = name or f"test_{secrets.token_hex(6)}"
        self.execute(f'CREATE DATABASE "{name}"')
        return self.url(name)

    def close(self):
        if self.process and self.process.poll() is None:
            # An immediate shutdown, which unlike SIGKILL frees its shared memory.
            self.process.send_signal(signal.SIGQUIT)
            self.process.wait(120)
        super().close()


class S3(Service):
    """SeaweedFS. `identities` is the list in its S3 configuration; the first must be an administrator."""

    # A clean stop takes half a minute.
    stop_signal = signal.SIGKILL

    def __init__(self, identities=None):
        self.program = need_program("weed")
        super().__init__()
        keys = {"accessKey": "probekeeper", "secretKey": secrets.token_hex(16)}
        identities = identities or [{"name": "test", "credentials": [keys], "actions": ["Admin", "Read", "Write"]}]
        (self.folder / "s3.json").write_text(json.dumps({"identities": identities}))
        self.endpoint = f"http://{HOST}:{self.port}"
        self.access_key = identities[0]["credentials"][0]["accessKey"]
        self.secret_key = identities[0]["credentials"][0]["secretKey"]
        self.env = {
            "PROBEKEEPER_S3_ENDPOINT": self.endpoint,
            "AWS_ACCESS_KEY_ID": self.access_key,
            "AWS_SECRET_ACCESS_KEY": self.secret_key,
            "AWS_DEFAULT_REGION": "us-east-1",
        }
        parts = ("master.port", "volume.port", "filer.port")
        self.ports = {name: free_port() for part in parts for name in (part, f"{part}.grpc")}
        self.ports |= {"s3.port": self.port, "s3.port.grpc": free_port(), "s3.port.iceberg": 0}
        # One volume for each bucket, instead of seven.
        self.popen_options = {"env": {**os.environ, "WEED_MASTER_VOLUME_GROWTH_COPY_1": "1"}}

    def command(self):
        options = {
            "dir": self.folder,
            "ip": HOST,
            "ip.bind": HOST,
            "s3.config": "s3.json",
            "s3.localSocket": self.folder / "s3.sock",
            "filer.localSocket": self.folder / "filer.sock",
            "master.telemetry": "false",
            "master.volumeSizeLimitMB": 256,
            "master.electionTimeout": "1s",
            "volume.max": 1000,
            "volume.minFreeSpace": "50MiB",
            **self.ports,
        }
        return [self.program, "server", "-s3", *(f"-{name}={value}" for name, value in options.items())]

    def client(self):
        import boto3
        from botocore.config import Config

        return boto3.Session(self.access_key, self.secret_key, region_name="us-east-1").client(
            "s3", endpoint_url=self.endpoint, config=Config(retries={"total_max_attempts": 1})
        )

    def is_ready(self):
        from botocore.exceptions import BotoCoreError, ClientError

        with socket.socket() as follow_up:
            if follow_up.connect_ex((HOST, self.port)):
                return False
        # The port opens before the volume server has joined, so only a write shows that all is up.
        client = self.client()
        with contextlib.suppress(BotoCoreError, ClientError):
            client.create_bucket(Bucket="ready")
        with contextlib.suppress(BotoCoreError, ClientError):
            client.put_object(Bucket="ready", Key="ready", Body=b"ready" * 1000)
            return True
        return False

    def new_bucket(self, name=None):
        """The s3:// URL of an empty bucket."""
        name = name or f"test-{secrets.token_hex(6)}"
        self.client().create_bucket(Bucket=name)
        return f"s3://{name}"

    def reader(self, bucket):
        """A function from a key in that s3:// bucket to its bytes."""
        client = self.client()
        return lambda key: client.get_object(Bucket=bucket.removeprefix("s3://"), Key=key)["Body"].read()

    def close(self):
        super().close()
        # SeaweedFS has no option to put these elsewhere.
        for port in self.ports.values():
            for leftover in Path("/tmp").glob(f"seaweedfs-*-{port}.sock"):
                leftover.unlink(missing_ok=True)


class Redis(Service):
    def __init__(self, password=None):
        self.program = need_program("redis-server")
        super().__init__()
        self.password = password or secrets.token_hex(8)
        self.url = f"redis://:{self.password}@{HOST}:{self.port}/0"

    def command(self):
        return [self.program, "--bind", HOST, "--port", str(self.port), "--requirepass", self.password, "--save", ""]

    def is_ready(self):
        import redis

        with contextlib.suppress(redis.ConnectionError), redis.Redis.from_url(self.url) as client:
            return client.ping()
        return False
