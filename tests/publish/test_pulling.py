"""Pulling from a store without TUF, as the first version wrote them, and what both kinds of store share."""

import gzip
import json
import subprocess
import time
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import unquote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from probekeeper.errors import InputError, ProbekeeperError, ServiceError, SettingsError
from probekeeper.publish import mirrors
from probekeeper.publish.pulling import open_remote, pull
from probekeeper.publish.records import VerificationError, sha256
from probekeeper.publish.signing import PublicKey, SigningKey, new_key_text
from probekeeper.publish.steps import publish, roll_back, signing_key
from probekeeper.workspace import Workspace
from tests.support.lists import csv_text, load, set_entry, site
from tests.support.services import need_program
from tests.support.stand_in import Answer, StandIn


@pytest.fixture
def probe(workspace, tmp_path):
    """A probe that has release 1, and a web server that offers release 2."""
    root, output, key = (
        Path(workspace.published.address()),
        tmp_path / "probe" / "ir.txt",
        signing_key(workspace).public,
    )

    def serve(request):
        path = root / unquote(request.path).removeprefix("/lists/")
        return Answer(path.read_bytes()) if path.is_file() and "/tuf/" not in request.path else Answer("", 404)

    with StandIn() as server:
        server.answer = serve
        load(workspace, "ir", csv_text("a"))
        publish(workspace)
        first_pointer = (root / "latest.json").read_bytes()
        pull(open_remote(f"{server.url}/lists"), key, "ir", output)
        server.requests.clear()
        load(workspace, "ir", csv_text("b"))
        yield SimpleNamespace(
            newest=Path(publish(workspace).address),
            pull=lambda wanted="ir": pull(open_remote(f"{server.url}/lists"), key, wanted, output),
            has=lambda name: output.read_text() == f"{site(name)}\n",
            pointer=root / "latest.json",
            first_pointer=first_pointer,
            output=output,
            server=server,
        )


def test_a_probe_follows_releases_and_rollbacks_but_no_replay(probe, workspace):
    assert (probe.pull().is_new, probe.pull().is_new, probe.has("b")) == (True, False, True)
    assert sum(request.path.endswith("ir.txt") for request in probe.server.requests) == 1
    assert sum(request.path.endswith("manifest.json") for request in probe.server.requests) == 1
    probe.server.script.extend([Answer("", 403), Answer(probe.first_pointer)])
    with pytest.raises(VerificationError, match="older than"):
        probe.pull()
    assert probe.has("b")
    roll_back(workspace, "1")
    assert (probe.pull().sequence, probe.has("a")) == (3, True)
    probe.output.write_text("spoilt")
    assert (probe.pull().is_new, probe.has("a")) == (True, True)


def test_each_kind_of_tampering_is_refused_and_the_last_copy_stays(probe):
    good, evil = (f"{site(name)}\n".encode() for name in "bx")
    listed, manifest, signature = (
        probe.newest / name for name in ("lists/ir.txt", "manifest.json", "manifest.json.minisig")
    )
    forged = manifest.read_bytes().replace(sha256(good).encode(), sha256(evil).encode())
    first = probe.pointer.parent / json.loads(probe.first_pointer)["manifest"]
    stranger = SigningKey.parse(new_key_text())
    for changes, cause in [
        ({listed: evil}, "signed hash"),
        ({listed: good + evil}, "larger than"),
        ({listed: evil, manifest: forged}, "does not match its signature"),
        ({listed: evil, manifest: forged, signature: stranger.sign(forged, "x")}, "another key"),
        ({signature: b""}, "does not match its signature"),
        ({signature: signature.read_bytes().replace(b"sequence:2", b"sequence:9")}, "does not match its signature"),
        ({manifest: first.read_bytes(), signature: Path(f"{first}.minisig").read_bytes()}, "belongs to the release"),
        ({probe.pointer: b'{"version": "../x", "manifest": "releases/../x/manifest.json"}'}, "does not point"),
        ({probe.pointer: b'{"version": "x", "manifest": "other/manifest.json"}'}, "does not point"),
        ({probe.pointer: b"<html>Log in to the hotel's network</html>"}, "does not point"),
    ]:
        originals = {path: path.read_bytes() for path in changes}
        for path, data in changes.items():
            path.write_bytes(data)
        with pytest.raises(VerificationError, match=cause):
            probe.pull()
        assert probe.has("a")
        for path, data in originals.items():
            path.write_bytes(data)
    for wanted in ("cn", "../../latest.json"):
        with pytest.raises(InputError, match="Choose from its lists: ir"):
            probe.pull(wanted)
    assert probe.pull().is_new


def never_ending(chunk, pause):
    def write(stream):
        stream.write(b"HTTP/1.0 200 OK\r\n\r\n")
        while True:
            stream.write(chunk)
            time.sleep(pause)

    return Answer(write)


def test_a_misbehaving_server_is_cut_off(probe, monkeypatch):
    for answers, cause in [
        ([Answer("", 503)], "answered 503"),
        ([Answer("", 302, {"Location": "/again"})] * 5, "Cannot fetch"),
        ([Answer(gzip.compress(b" " * 2**22), 200, {"Content-Encoding": "gzip"})], "larger than"),
        ([never_ending(b" " * 4096, 0)], "larger than"),
    ]:
        probe.server.script.extend(answers)
        with pytest.raises(ProbekeeperError, match=cause):
            probe.pull()
    monkeypatch.setattr(mirrors, "SECONDS_PER_FILE", 0.2)
    probe.server.script.append(never_ending(b" ", 0.02))
    with pytest.raises(ServiceError, match="did not answer within"):
        probe.pull()
    assert probe.has("a")


@pytest.mark.parametrize(("name", "most"), [("manifest.json", 16 * 2**20), ("manifest.json.minisig", 4096)])
def test_an_oversized_manifest_or_signature_is_refused(probe, name, most):
    with (probe.newest / name).open("ab") as file:
        file.truncate(most + 1)
    with pytest.raises(VerificationError, match=f"larger than the {most:,} bytes"):
        probe.pull()


def test_pulling_from_s3(s3, cli, home, tmp_path):
    bucket = s3.new_bucket()
    with Workspace.open(home, published=bucket) as ws:
        load(ws, "ir", csv_text("a"))
        publish(ws)
        (tmp_path / "key.pub").write_text(cli("public-key").stdout)
        cli("pull", bucket, "short/ir.20.csv", "--public-key", "key.pub", "--home", "unused", cwd=tmp_path)
        assert (tmp_path / "ir.20.csv").read_text() == csv_text("a")
        assert not (tmp_path / "unused").exists()
        set_entry(ws, site("a"), retired=True)
        publish(ws)
        assert pull(open_remote(bucket, s3.endpoint), signing_key(ws).public, "ir", tmp_path).path.read_bytes() == b""


@pytest.mark.parametrize("made_by_minisign", [False, True])
def test_the_real_minisign_verifies_a_release(home, tmp_path, made_by_minisign):
    minisign, public, secret = need_program("minisign"), tmp_path / "key.pub", tmp_path / "key"
    if made_by_minisign:
        subprocess.run([minisign, "-G", "-W", "-p", public, "-s", secret], check=True, capture_output=True)
    with Workspace.open(home, **({"signing_key": secret.read_text()} if made_by_minisign else {})) as ws:
        load(ws, "ir", csv_text("a"))
        manifest = Path(publish(ws).address) / "manifest.json"
        if not made_by_minisign:
            public.write_text(signing_key(ws).public.file_text())
        assert PublicKey.parse(public.read_text()) == signing_key(ws).public
    verify = [minisign, "-V", "-p", public, "-m", manifest]
    assert subprocess.run(verify, capture_output=True).returncode == 0
    manifest.write_bytes(manifest.read_bytes() + b" ")
    assert subprocess.run(verify, capture_output=True).returncode == 1


def test_a_bad_key_is_refused_without_being_shown(home):
    with Workspace.open(home, signing_key="hunter2") as ws, pytest.raises(SettingsError, match="not a key") as refusal:
        signing_key(ws)
    assert "hunter2" not in str(refusal.value)


KEY = SigningKey.parse("A" * 43 + "=")
SIGNED = KEY.sign(b"message", "comment")


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.integers(0, len(SIGNED)), st.integers(0, 5), st.binary(max_size=5))
def test_no_edit_of_a_signature_makes_it_fit_another_message(at, length, inserted):
    with pytest.raises(VerificationError):
        KEY.public.verify(b"massage", SIGNED[:at] + inserted + SIGNED[at + length :], "manifest")
