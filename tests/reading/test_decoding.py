import codecs

import pytest

from probekeeper.reading.page import read_page

RUSSIAN = "Независимое издание рассказывает о новостях города, правах человека и работе местной власти."
SIMPLIFIED = "我们是一家独立的新闻网站，为大家提供最新的国内和国际新闻，以及关于人权的深度报道。"
JAPANESE = "私たちは地域のニュースを毎日お届けしている、小さな独立系の新聞社です。"
# The label that a page would declare, Python's codec, and text that needs it.
SAMPLES = [
    ("gb2312", "gbk", SIMPLIFIED + "朱镕基"),
    ("big5", "big5", "我們是一家獨立的新聞網站，為大家提供最新的國內和國際新聞，以及關於人權的深度報導。"),
    ("shift_jis", "cp932", JAPANESE + "①"),
    ("euc-jp", "euc_jp", JAPANESE),
    ("euc-kr", "cp949", "우리는 지역의 소식을 매일 전하는 독립 신문사이며 시민의 권리를 지키고 있습니다."),
    ("windows-1251", "cp1251", RUSSIAN),
    ("koi8-r", "koi8-r", RUSSIAN),
    ("windows-1256", "cp1256", "صحيفة مستقلة تنشر آخر الأخبار المحلية والعالمية وتدافع عن حقوق الإنسان في البلاد"),
    ("windows-1255", "cp1255", "עיתון עצמאי המביא את החדשות האחרונות מהארץ ומהעולם ומגן על זכויות האדם"),
    ("windows-1253", "cp1253", "Μια ανεξάρτητη εφημερίδα με τα τελευταία νέα από την πόλη και τον κόσμο."),
    ("tis-620", "cp874", "หนังสือพิมพ์อิสระที่รายงานข่าวล่าสุดจากในประเทศและต่างประเทศทุกวัน"),
    ("windows-1254", "cp1254", "Bağımsız gazetemiz şehirden ve dünyadan son dakika gelişmelerini yayınlıyor."),
    ("windows-1250", "cp1250", "Niezależna gazeta codziennie przynosi świeże wiadomości z miasta i całego świata."),
    ("iso-8859-1", "cp1252", "L’actualité de la région, écrite à Orléans par une rédaction indépendante."),
    ("utf-8", "utf-8", RUSSIAN),
]
# Browsers never guess ISO-2022-JP.
DECLARED = [*SAMPLES, ("iso-2022-jp", "iso2022_jp", JAPANESE)]
samples = pytest.mark.parametrize(("label", "codec", "text"), SAMPLES, ids=[sample[0] for sample in SAMPLES])


def read(body, content_type=""):
    return read_page("http://a.example/", body, content_type)


@pytest.mark.parametrize(("label", "codec", "text"), DECLARED, ids=[sample[0] for sample in DECLARED])
def test_declared_in_the_header_or_the_page(label, codec, text):
    assert read(f"<p>{text}".encode(codec), f"text/html; charset={label}").text == text
    assert read(f'<meta charset="{label}"><p>{text}'.encode(codec)).text == text


@pytest.mark.parametrize(
    ("ending", "codec", "title"), [("ru", "cp1251", "Эхо"), ("cn\udc80", "gbk", "新闻")], ids=["ru", "cn"]
)
def test_the_ending_of_the_domain_settles_a_short_undeclared_page(ending, codec, title):
    assert read_page(f"http://a.{ending}/", f"<title>{title}</title>".encode(codec)).title == title


@samples
def test_undeclared_after_a_long_script(label, codec, text):
    assert read(f"<script>{'var a = 1;' * 5000}</script><p>{text}".encode(codec)).text == text


@samples
@pytest.mark.parametrize("unknown", ["rot13", "nonsense", "\udcff"])
def test_a_label_that_names_no_encoding_is_passed_over(label, codec, text, unknown):
    assert read(f'<meta charset="rot13"><p>{text}'.encode(codec), f"text/html; charset={unknown}").text == text


def test_the_header_outweighs_the_page_as_in_a_browser():
    body = f'<meta charset="koi8-r"><p>{RUSSIAN}'.encode("cp1251")
    assert read(body, "text/html; charset=windows-1251").text == RUSSIAN


@pytest.mark.parametrize(
    ("mark", "codec"),
    [
        (codecs.BOM_UTF8, "utf-8"),
        (codecs.BOM_UTF16_LE, "utf-16-le"),
        (codecs.BOM_UTF16_BE, "utf-16-be"),
    ],
)
def test_byte_order_marks_and_utf16(mark, codec):
    reading = read(mark + f"<html><body><p>{RUSSIAN}".encode(codec), "text/html; charset=iso-8859-1")
    assert (reading.text, reading.encoding) == (RUSSIAN, codec)


@pytest.mark.parametrize("codec", ["utf-8", "gbk", "utf-16"])
def test_a_body_cut_inside_a_character(codec):
    assert read(f"<meta charset={codec}><p>{SIMPLIFIED}".encode(codec)[:-1]).text == SIMPLIFIED[:-1] + "\ufffd"


def test_a_stray_byte_does_not_spoil_declared_utf8():
    assert read(b"<p>\xa9</p><p>" + RUSSIAN.encode(), "text/html; charset=utf-8").text.endswith(RUSSIAN)


def test_a_lone_accent_in_english_is_latin():
    assert read(b"<p>Visit our caf\xe9 near the Pok\xe9mon shop").text == "Visit our café near the Pokémon shop"
