"""A command that runs unattended and fails tells the webhook, once."""

import pytest

from tests.support.archive_server import ArchiveServer
from tests.support.scenes import numbered, write_list
from tests.support.stand_in import Answer
from tests.support.webhook import webhook

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("command", "typo", "cause"),
    [
        ("run", "strkes = 3", "Did you mean strikes?"),
        ("topics fit", "browser = “off”", "not valid TOML"),
        ("report --publish", "", "no lists"),
        ("status", "strkes = 3", None),
    ],
)
def test_a_failure_is_told_even_if_the_settings_cannot_be_read(cli, command, typo, cause):
    cli.home.mkdir()
    with webhook() as (url, alerts):
        (cli.home / "probekeeper.toml").write_text(f'{typo}\nwebhook_url = "{url}" # Ours.\n', "utf-8")
        cli(*command.split(), expect=1)
    assert [(alert["event"], cause in alert["text"]) for alert in alerts] == [("cycle_failed", True)] * bool(cause)


def test_an_archive_that_refuses_every_url_fails_the_run(cli, tmp_path):
    with webhook() as (url, alerts), ArchiveServer() as archive:
        archive.answer = lambda request: Answer("Forbidden", 403)
        cli.env = {"PROBEKEEPER_WEBHOOK_URL": url, "PROBEKEEPER_WAYBACK_URL": archive.url}
        cli("run", write_list(tmp_path / "xx.csv", numbered(2)), "--archive", "wayback", expect=1)
    assert [(alert["event"], "2 of 2 URLs" in alert["text"]) for alert in alerts] == [("cycle_failed", True)]
