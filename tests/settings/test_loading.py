import pytest

from probekeeper.errors import SettingsError
from probekeeper.settings import Settings, load_settings


def test_variables_win_over_the_file_and_lists_over_both(tmp_path, monkeypatch):
    text = 'strikes = 4\r\nmax_retire_rows = 5\r\n[lists.IR]\r\nauto_retire = ["gone"]\r\n'
    (tmp_path / "probekeeper.toml").write_bytes(text.encode("utf-16"))
    monkeypatch.setenv("PROBEKEEPER_STRIKES", "5")
    monkeypatch.setenv("PROBEKEEPER_LISTS__IR__DENY", ".il, a.example")
    settings = load_settings(tmp_path)
    iran, other = settings.policy_for("ir"), settings.policy_for("de")
    assert (settings.strikes, iran.max_retire_rows, iran.auto_retire) == (5, 5, ("gone",))
    assert (iran.deny, other.deny, other.auto_retire) == ((".il", "a.example"), (), ("gone", "parked", "placeholder"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("strkes = 3", r"Unknown setting strkes in .*Did you mean strikes\?"),
        ("strikes = 0", "Bad value for strikes"),
        ("[lists.ir]\ndenny = []", r"lists.ir.denny .*Did you mean deny\?"),
        ("[lists.ir]\nstrikes = 2", "cannot be set per list"),
        ("lists = 3", "Bad value for lists"),
        ("browser = “off”", "straight quotes"),
        ("a = " + "[" * 5000, "not valid TOML"),
    ],
)
def test_a_mistake_in_the_file_is_refused_by_name(tmp_path, text, message):
    (tmp_path / "probekeeper.toml").write_text(text, "utf-8")
    with pytest.raises(SettingsError, match=message):
        load_settings(tmp_path)


def test_a_mistyped_variable_is_refused_without_showing_its_value(tmp_path, monkeypatch):
    monkeypatch.setenv("PROBEKEEPER_DATABSE_URL", "postgresql://user:hunter2@db/x")
    with pytest.raises(SettingsError, match=r"PROBEKEEPER_DATABSE_URL\. Did you mean database_url") as refused:
        load_settings(tmp_path)
    assert "hunter2" not in str(refused.value)


def test_no_two_groups_claim_one_name():
    groups = [group for group in Settings.__mro__[1:] if group.__module__.startswith("probekeeper.settings.")]
    names = [name for group in groups for name in vars(group).get("__annotations__", {})]
    assert len(names) == len(set(names)) > 50


@pytest.mark.parametrize(
    "name",
    [
        *("PORT", "SERVICE_HOST", "SERVICE_PORT_HTTP", "PORT_8080_TCP", "PORT_8080_TCP_ADDR", "WORKER_SERVICE_PORT"),
        *("DATABASE_PORT", "WORKERS_PORT", "S3_PORT", "LISTS_PORT", "WEBHOOK_PORT", "VERSION", "IMAGE_TAG", "ENV"),
    ],
)
def test_a_variable_that_is_not_ours_is_passed_over(tmp_path, monkeypatch, name):
    before = load_settings(tmp_path)
    monkeypatch.setenv(f"PROBEKEEPER_{name}", "tcp://10.0.0.1:8080")
    assert load_settings(tmp_path) == before


@pytest.mark.parametrize("name", ["STRIKE", "WEBHOOK", "DENI", "LIST__IR__DENY", "LISTS_IR_DENY", "LISTS__IR__BAN"])
def test_a_near_miss_is_refused(tmp_path, monkeypatch, name):
    monkeypatch.setenv(f"PROBEKEEPER_{name}", "3")
    with pytest.raises(SettingsError, match="Unknown setting PROBEKEEPER_"):
        load_settings(tmp_path)
