"""docker-compose.yaml and the Dockerfile, as far as they can be checked without a Docker engine."""

import json
import os
import re
import stat
import subprocess
import sys

import pytest

from probekeeper.settings import load_settings
from tests.support.cluster import compose_config, read_compose
from tests.support.services import HOST, ROOT
from tests.support.web import Web

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def services(tmp_path_factory):
    return read_compose(tmp_path_factory.mktemp("compose"))["services"]


def test_it_refuses_to_start_without_generated_secrets(tmp_path):
    (tmp_path / ".env").touch()
    done = compose_config(tmp_path / ".env")
    assert done.returncode
    assert "make secrets" in done.stderr


def test_secrets_are_private_differ_and_are_never_replaced(tmp_path):
    path = tmp_path / ".env"
    path.write_text("REDIS_PASSWORD=mine")
    texts = []
    for _ in range(2):
        subprocess.run([sys.executable, ROOT / "scripts/write_secrets.py", path], check=True)
        texts.append(path.read_text())
    values = dict(line.split("=", 1) for line in texts[0].split())
    assert texts[0] == texts[1]
    assert values["REDIS_PASSWORD"] == "mine"
    assert len(set(values.values())) == len(values) > 1
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_only_the_ui_and_s3_are_published_and_only_on_loopback(services):
    published = {(name, port["host_ip"]) for name, service in services.items() for port in service.get("ports", ())}
    assert published == {("api-server", HOST), ("s3", HOST)}


def test_every_lasting_service_has_a_health_check(services):
    assert [name for name, service in services.items() if "healthcheck" not in service] == ["prepare"]


def test_workers_can_be_scaled_and_share_only_the_model(services):
    assert not {"container_name", "ports", "hostname"} & set(services["worker"])
    [volume] = services["worker"]["volumes"]
    assert (volume["type"], volume["target"]) == ("volume", "/home/probekeeper/.cache/huggingface")
    # A new volume takes its owner from the image's folder.
    assert volume["target"] in (ROOT / "Dockerfile").read_text().split()


def test_the_settings_file_is_valid():
    assert load_settings(ROOT / "deploy").list_sources


def test_the_image_has_the_browser_runs_as_a_user_and_copies_only_what_exists():
    final_stage = (ROOT / "Dockerfile").read_text().rpartition("\nFROM ")[2]
    assert "chromium-headless-shell" in final_stage
    assert int(re.findall(r"^USER (\d+)$", final_stage, re.MULTILINE)[-1]) != 0
    allowed = (ROOT / ".dockerignore").read_text().splitlines()
    for source in re.findall(r"^COPY ([^-]\S*)", final_stage, re.MULTILINE):
        assert list(ROOT.glob(source))
        assert f"!{source}" in allowed


@pytest.mark.parametrize("forbidden", [[], ["chroot"]], ids=["as shipped", "without chroot"])
def test_a_worker_renders_in_chromiums_sandbox_or_not_at_all(services, chromium, tmp_path, forbidden):
    # Chromium refuses its sandbox to root, and the workers are not root.
    as_a_user = ["unshare", "--map-user=50000", "--map-group=50000"]
    if subprocess.run([*as_a_user, "unshare", "--user", "true"], capture_output=True).returncode:
        pytest.skip("this machine allows no user namespaces")
    worker = services["worker"]
    [path] = [option.removeprefix("seccomp=") for option in worker["security_opt"] if option.startswith("seccomp=")]
    profile = json.loads((ROOT / path).read_text())
    profile["syscalls"].append({"names": forbidden, "errnoRet": 1})
    (tmp_path / "profile.json").write_text(json.dumps(profile))
    confined = [*as_a_user, sys.executable, "-P", ROOT / "tests/support/seccomp.py", tmp_path / "profile.json"]
    variables = {
        "REQUIRE_CHROMIUM_SANDBOX": worker["environment"]["REQUIRE_CHROMIUM_SANDBOX"],
        "PROBEKEEPER_BROWSER": str(chromium),
        "PROBEKEEPER_HOME": str(tmp_path),
        "PROBEKEEPER_RENDER_ALL": "true",
        "PROBEKEEPER_FETCH_TIMEOUT": "90",
    }
    with Web() as web:
        web.serve("http://a.example/", "<script src=/rendered.js></script>")
        command = [*confined, sys.executable, "-m", "probekeeper", "check", "http://a.example/"]
        done = subprocess.run(command, env=os.environ | web.env | variables, capture_output=True, text=True)
    assert ("http://a.example/rendered.js" in web.urls) == (not forbidden), done.stderr
    assert ("REQUIRE_CHROMIUM_SANDBOX" in done.stderr) == bool(forbidden)
