"""Makes a branch in a clone of upstream. It only adds commits and one new branch, and pushes nothing."""

import shutil
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from probekeeper.errors import InputError, ProbekeeperError
from probekeeper.lists.git import fetch, public_url, run_git

_FETCHED = "refs/probekeeper/upstream"
_NOBODY = {"NAME": "probekeeper", "EMAIL": "probekeeper@example.invalid"}


@dataclass(frozen=True, slots=True)
class Commit:
    subject: str
    # The new content of each file, by its path from the root.
    files: Mapping[str, bytes]


@dataclass(frozen=True, slots=True)
class Clone:
    root: Path
    # The commit that branches start from.
    base: str
    # It was made just now, so nobody has work in it.
    is_new: bool = False

    def read(self, path: str) -> bytes | None:
        """Returns a file as it is committed, or None if it is not."""
        return _git(self.root, "cat-file", "blob", f"{self.base}:{path}") if self._mode(path) else None

    def add_branch(self, wanted: str, commits: Iterable[Commit]) -> str:
        """Returns the branch's name: `wanted`, with a number if another branch has that name."""
        tip, identity = self.base, self._identity()
        with tempfile.TemporaryDirectory() as folder:
            # An index of our own leaves the user's staged work and files alone.
            env = identity | {"GIT_INDEX_FILE": str(Path(folder, "index"))}
            _git(self.root, "read-tree", self.base, env=env)
            for commit in commits:
                for path, data in commit.files.items():
                    blob = _line(self.root, "hash-object", "-w", "--no-filters", "--stdin", stdin=data)
                    _git(self.root, "update-index", "--cacheinfo", self._mode(path), blob, path, env=env)
                tree = _line(self.root, "write-tree", env=env)
                tip = _line(self.root, "commit-tree", "--no-gpg-sign", "-p", tip, "-m", commit.subject, tree, env=env)
        name = self._name(wanted, tip)
        if self.is_new and not _commit_at(self.root, "HEAD"):
            _git(self.root, "checkout", "--quiet", name, "--")
        return name

    def _name(self, wanted: str, tip: str) -> str:
        taken = _line(self.root, "for-each-ref", "--format=%(refname:strip=2)", "refs/heads").splitlines()
        for number in count(1):
            name = wanted if number == 1 else f"{wanted}-{number}"
            if name in taken and self._history(f"refs/heads/{name}") == self._history(tip):
                return name
            if not any(other == name or other.startswith(f"{name}/") for other in taken):
                break
        # The empty old value makes git refuse a branch that exists.
        _git(self.root, "update-ref", f"refs/heads/{name}", tip, "")
        return name

    def _history(self, tip: str) -> list[str]:
        """Returns what each commit between the base and the tip holds, whenever it was made."""
        return _line(self.root, "rev-list", "--left-right", "--format=%m%T", f"{self.base}...{tip}").splitlines()[1::2]

    def _mode(self, path: str) -> str:
        """Returns a committed file's mode. It is empty for anything else, such as a link."""
        mode = _line(self.root, "--literal-pathspecs", "ls-tree", self.base, "--", path).partition(" ")[0]
        return mode if mode.startswith("100") else ""

    def _identity(self) -> dict[str, str]:
        """Unless the user has told git a name, git would publish the login and host name. Nor is a time zone told."""
        env = {"TZ": "UTC"}
        for role in ("AUTHOR", "COMMITTER"):
            if run_git(self.root, "-c", "user.useConfigOnly=true", "var", f"GIT_{role}_IDENT").returncode:
                env |= {f"GIT_{role}_{part}": value for part, value in _NOBODY.items()}
        return env


def repository_root(path: Path) -> Path | None:
    return next((folder for folder in (path, *path.parents) if (folder / ".git").exists()), None)


def clone_around(path: Path) -> Clone | None:
    """Returns the clone in which the file is committed, based on what is checked out there."""
    path = path.parent.resolve() / path.name
    if (root := repository_root(path)) is None:
        return None
    _git(root, "rev-parse", "--git-dir")
    clone = Clone(root, base) if (base := _commit_at(root, "HEAD")) else None
    return clone if clone and clone.read(path.relative_to(root).as_posix()) is not None else None


def clone_into(parent: Path, url: str) -> Clone:
    """Clones upstream into a folder under `parent`, or fetches into the one made earlier, and bases on its newest."""
    origin = public_url(url)
    name = origin.rstrip("/").removesuffix(".git").rstrip("/").replace(":", "/").rpartition("/")[2]
    root = parent.resolve() / f"{name}-clone"
    is_new = not root.exists()
    if not is_new and run_git(root, "config", "--local", "remote.origin.url").stdout.decode().strip() != origin:
        raise InputError(f"{root} exists, and is no clone of {origin}. Name another folder with --output.")
    try:
        if is_new:
            root.mkdir(parents=True)
            _git(root, "init", "--quiet", "--template=")
            _git(root, "remote", "add", "--", "origin", origin)
        fetch(root, url, f"+HEAD:{_FETCHED}")
    except (ProbekeeperError, KeyboardInterrupt):
        if is_new:
            shutil.rmtree(root)
        raise
    return Clone(root, _commit_at(root, _FETCHED), is_new)


def _commit_at(root: Path, name: str) -> str:
    return run_git(root, "rev-parse", "--quiet", "--verify", f"{name}^{{commit}}").stdout.decode().strip()


def _git(root: Path, *arguments: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> bytes:
    done = run_git(root, "-c", "core.splitIndex=false", *arguments, stdin=stdin, env=env)
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip().partition("\n")[0]
        raise InputError(f"git cannot make a branch in {root} ({cause}). Mend that, or leave out --branch.")
    return done.stdout


def _line(root: Path, *arguments: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> str:
    return _git(root, *arguments, stdin=stdin, env=env).decode(errors="replace").strip()
