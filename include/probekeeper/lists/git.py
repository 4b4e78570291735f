"""Keeps local copies of git repositories, through the git program."""

import hashlib
import logging
import os
import re
import shutil
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote

from filelock import FileLock

from probekeeper.errors import InputError, ServiceError
from probekeeper.services.proxies import Proxies

log = logging.getLogger(__name__)

_TIME_LIMIT_SECONDS = 600
_URL = re.compile(r"(?:https?|ssh|git|file)://|\w[\w.-]*@\w[\w.-]*:")
_USER_INFO = re.compile(r"(?<=://)[^/]*@")
_BRANCH = "refs/heads/probekeeper"
# Set when we run from a git hook, these would turn our commands on the caller's repository.
_REPOSITORY_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR")
# Links could point at this machine's files, and line ends must stay upstream's.
_OPTIONS = (
    "core.symlinks=false",
    "core.autocrlf=false",
    "core.logAllRefUpdates=false",
    "gc.autoDetach=false",
    f"core.hooksPath={os.devnull}",
)


def is_git_location(location: str) -> bool:
    """A git URL, or a bare repository on this machine. A work tree is read as the folder that it is."""
    path = Path(location)
    return bool(_URL.match(location)) or ((path / "objects").is_dir() and (path / "HEAD").is_file())


def public_url(url: str) -> str:
    """The URL without its credentials. The user of an ssh address is no secret, and is needed."""
    if url.startswith("ssh://"):
        return re.sub(r"(?<=://)([^/:@]*):[^/]*@", r"\1@", url)
    return _USER_INFO.sub("", url) if _URL.match(url) else str(Path(url).resolve())


@contextmanager
def checked_out(url: str, cache: Path, *, history: bool = False) -> Iterator[Path]:
    """A work tree of the default branch as it is now, ours until the block ends; with `history`, with every commit."""
    if not (is_git_location(url) or (Path(url) / ".git").exists()):
        raise InputError(f"{public_url(url)} is not a git repository. Give its https://, ssh:// or file:// URL.")
    remote = url if _URL.match(url) else str(Path(url).resolve())
    if _URL.match(url) and not url.startswith(("http", "file://")) and Proxies().by_scheme:
        log.warning("git reaches %s without your proxy. Give its https:// URL to use the proxy.", public_url(url))
    name = hashlib.sha256(public_url(url).encode()).hexdigest()[:16]
    folder = cache.resolve() / (f"{name}-history" if history else name)
    cache.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        was_there = folder.exists()
        try:
            _update(folder, remote, history)
        except ServiceError:
            if not was_there:
                raise
            # A killed git leaves locks and half-written objects behind.
            shutil.rmtree(folder)
            _update(folder, remote, history)
        yield folder


def _update(folder: Path, remote: str, history: bool) -> None:
    """The URL is passed to each fetch and never configured, so no credential is written to disk."""
    folder.mkdir(exist_ok=True)
    depth = [] if history else ["--depth=1"]
    _git(folder, remote, "init", "--quiet", "--template=")
    _git(folder, remote, "symbolic-ref", "HEAD", _BRANCH)
    fetch(folder, remote, "+HEAD:refs/newest", *depth)
    _git(folder, remote, "reset", "--quiet", "--hard", "refs/newest")


def fetch(folder: Path, url: str, refspec: str, *options: str) -> None:
    remote = url if _URL.match(url) else str(Path(url).resolve())
    _git(folder, remote, "fetch", "-q", "--no-tags", "--no-write-fetch-head", *options, "--", remote, refspec)


def run_git(
    folder: Path, *arguments: str, stdin: bytes = b"", env: Mapping[str, str] | None = None
) -> subprocess.CompletedProcess[bytes]:
    """Runs git on the repository whose root is `folder`. It asks nothing, and runs no hook."""
    inherited = {name: value for name, value in os.environ.items() if name not in _REPOSITORY_VARIABLES}
    quiet = {"GIT_TERMINAL_PROMPT": "0", "GCM_INTERACTIVE": "never", "GIT_ALLOW_PROTOCOL": "file:git:http:https:ssh"}
    try:
        return subprocess.run(
            ["git", *(part for option in _OPTIONS for part in ("-c", option)), *arguments],
            cwd=folder,
            env={**inherited, **quiet, **(env or {}), "GIT_CEILING_DIRECTORIES": str(folder.parent)},
            input=stdin,
            capture_output=True,
            # With no terminal, ssh cannot ask for a password either.
            start_new_session=True,
            timeout=_TIME_LIMIT_SECONDS,
            check=False,
        )
    except FileNotFoundError:
        raise InputError("git is not installed. Install it, or do without git URLs and --branch.") from None


def _git(folder: Path, remote: str, *arguments: str) -> None:
    try:
        done = run_git(folder, *arguments, env=_proxy_variables(remote))
    except subprocess.TimeoutExpired:
        raise ServiceError(f"{public_url(remote)} did not answer git in time. Try again later.") from None
    if done.returncode:
        cause = _without_secrets(done.stderr.decode(errors="replace"), remote).strip().partition("\n")[0]
        raise ServiceError(
            f"git cannot fetch {public_url(remote)} ({cause}). Check that it is a repository's URL and that you "
            "may read it. A single file must be downloaded first."
        )


def _proxy_variables(remote: str) -> dict[str, str]:
    """Left alone, git would ignore HTTP_PROXY in capitals, and look names up here for socks5://."""
    if not remote.startswith(("http://", "https://")):
        return {}
    return {f"{scheme}_proxy": proxy.url for scheme, proxy in Proxies().by_scheme.items()}


def _without_secrets(message: str, remote: str) -> str:
    if found := _USER_INFO.search(remote):
        secret = found[0].removesuffix("@").rpartition(":")[2]
        for spelling in filter(None, (secret, unquote(secret))):
            message = message.replace(f"{spelling}@", "***@")
    return _USER_INFO.sub("", message)
