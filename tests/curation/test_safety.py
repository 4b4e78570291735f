import pytest

from probekeeper.curation.safety import Safety
from probekeeper.curation.upkeep import says_kept_on_purpose
from probekeeper.errors import InputError
from probekeeper.settings import load_settings


@pytest.mark.parametrize(
    ("rule", "url", "denied"),
    [
        (".il", "https://www.news.co.il/", True),
        ("*.IL", "https://news.il./", True),
        (".il", "https://brazil.example/.il", False),
        ("bad.example", "http://a.BAD.example:8080/x", True),
        ("bad.example", "http://notbad.example/", False),
        ("https://www.bad.example/", "http://bad.example/x", True),
        ("пример.example", "http://xn--e1afmkfd.example/", True),
        ("blogs.example/Militia", "https://www.blogs.example/%6Dilitia/post", True),
        ("blogs.example/militia", "https://blogs.example/cooking", False),
        ("blogs.example/militia", "https://m.blogs.example:8080//a/.././militia/", True),
        ("blogs.example/militia", "https://blogs.example/militia/../cooking", False),
        ("blogs.example/?user=militia", "https://blogs.example/?user=militia&page=2", True),
        ("blogs.example/?user=militia", "https://blogs.example/", False),
    ],
)
def test_deny_rules_bind_their_list_and_the_global_one(home, rule, url, denied):
    safety = Safety(load_settings(home, lists={"ir": {"deny": [rule]}}), {})
    assert [bool(safety.objection(name, url)) for name in ("ir", "global", "de")] == [denied, denied, False]


def test_a_lists_own_rules_add_to_the_general_ones(home):
    safety = Safety(load_settings(home, deny=["a.example"], lists={"ir": {"deny": ["b.example"]}}), {})
    assert safety.objection("ir", "http://a.example/")
    assert safety.objection("ir", "http://b.example/")


@pytest.mark.parametrize(
    "host", ["localhost", "printer.local", "10.0.0.1", "0x7f.1", "2130706433", "[::1]", "[::ffff:10.0.0.1]", "router"]
)
def test_private_hosts_join_no_list(home, host):
    assert "private" in Safety(load_settings(home), {}).objection("ir", f"http://{host}/")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_deny_file_as_windows_saves_it(tmp_path, encoding):
    text = '# Too risky\r\n\r\n"a.example",,\r\n\u200b.il\u00a0 # since 2019\r\n;;\r\n'
    (tmp_path / "deny.txt").write_bytes(text.encode(encoding))
    safety = Safety(load_settings(tmp_path, deny_file="deny.txt"), {})
    found = [bool(safety.objection("ir", f"http://{host}/")) for host in ("a.example", "b.il", "c.example")]
    assert found == [True, True, False]


@pytest.mark.parametrize(("rule", "codec"), [(".рф", "cp1251"), ("a.example/خبر", "cp1256"), ("新闻.cn", "gbk")])
def test_no_deny_rule_is_guessed(tmp_path, rule, codec):
    (tmp_path / "deny.txt").write_bytes(f".il\r\n{rule}\r\n".encode(codec))
    with pytest.raises(InputError, match=r"deny\.txt:2 is not UTF-8"):
        Safety(load_settings(tmp_path, deny_file="deny.txt"), {}).check_rules([])
    (tmp_path / "probekeeper.toml").write_bytes(f'[lists.ir]\ndeny = [\n".il",\n"{rule}"]\n'.encode(codec))
    with pytest.raises(InputError, match=r"probekeeper\.toml:2 is not UTF-8"):
        load_settings(tmp_path)


def test_a_comment_in_a_code_page_gives_only_a_warning(tmp_path, caplog):
    (tmp_path / "deny.txt").write_bytes("# Café\n.il # Café\n".encode("cp1252"))
    assert Safety(load_settings(tmp_path, deny_file="deny.txt"), {}).objection("ir", "http://a.il/")
    assert "is not UTF-8" in caplog.text


@pytest.mark.parametrize("line", ["a.example b.example", "a.example,b.example", "bad*.example", "http://"])
def test_a_rule_that_cannot_be_read_is_refused_by_line(tmp_path, line):
    (tmp_path / "deny.txt").write_text(f".il\n{line}\n")
    with pytest.raises(InputError, match=r"deny\.txt:2"):
        Safety(load_settings(tmp_path, deny_file="deny.txt"), {}).objection("ir", "http://c.example/")


@pytest.mark.parametrize(
    ("notes", "kept"),
    [
        ("Offline since 2020, but it is still blocked", True),
        ("Domain expired; keeping it to watch the block", True),
        ("Do not remove", True),
        ("Kept on purpose", True),
        ("Blocked in 2019", False),
        ("Keeps a record of closed newspapers", False),
        ("Site seems to be down", False),
    ],
)
def test_notes_that_keep_a_row(notes, kept):
    assert says_kept_on_purpose(notes) == kept
