import pytest

from probekeeper.reading.page import read_page
from probekeeper.verdicts.records import Flag, Verdict
from probekeeper.verdicts.spam import spam_kind
from tests.support.sites import CASINO, LISTED, Site, visit

LINKS = "".join(f'<a href="http://shop{number}.example/">payday loans {number}</a> ' for number in range(12))


def kind_of(title, text):
    return spam_kind(read_page(LISTED, f"<title>{title}</title><p>{text}".encode()))


@pytest.mark.parametrize(
    ("kind", "title", "text"),
    [
        ("gambling", "Best Online Casinos", "Slots, poker and roulette for real money. Claim a bonus and free spins."),
        ("gambling", "太阳城娱乐城", "真人百家乐、老虎机、体育投注，注册送彩金，提款秒到。"),
        ("gambling", "สล็อตเว็บตรง", "สมัครเล่นสล็อต บาคาร่า คาสิโนออนไลน์ ฝากถอนไม่มีขั้นต่ำ"),
        ("gambling", "Nhà cái uy tín", "Cá cược bóng đá, nổ hũ, tài xỉu. Đăng ký nhận khuyến mãi."),
        ("gambling", "CANLI BAHİS SİTELERİ", "Güvenilir bahis ve casino sitelerinde rulet oyna, deneme bonusu al."),
        ("gambling", "Онлайн казино", "Игровые автоматы и слоты на деньги. Рабочее зеркало казино, бонусы."),
        ("gambling", "카지노사이트 추천", "먹튀 없는 바카라, 슬롯, 토토 안전놀이터에서 첫충 보너스를 받으세요."),
        ("gambling", "オンラインカジノ", "人気のスロットとバカラ。入金不要ボーナスがもらえるカジノ。"),
        ("pharmacy", "Canadian Pharmacy", "Buy cheap Viagra, Cialis and Levitra with no prescription."),
        ("pharmacy", "Купить виагру", "Дженерики, сиалис и левитра без рецепта, доставка за день."),
        ("links", "Partners", LINKS),
    ],
)
def test_plain_spam(kind, title, text):
    assert kind_of(title, text) == kind


@pytest.mark.parametrize(
    ("title", "text"),
    [
        ("Casino ban", "Lawmakers say casino bonus offers and deposit rules feed gambling. Police raided one casino."),
        ("警方捣毁网络赌场", "记者获悉，该赌场以首存彩金引诱网民投注百家乐，多名嫌疑人被抓获。"),
        ("Help with gambling", "If gambling, betting or casino games harm you, talk to our counsellors."),
        ("Sildenafil", "Sildenafil, sold as Viagra, treats erectile dysfunction. Ask a doctor about tadalafil."),
        ("Specialist care", "Our specialists and socialists buy cheap slotted spoons for specialist cooks."),
        ("River Watch", f"{Site(length=600)} Sponsored: casino bonus, slots deposit, poker, roulette."),
    ],
)
def test_writing_on_the_subject_is_not_spam(title, text):
    assert kind_of(title, text) is None


def test_spam_against_the_category_is_flagged_on_every_capture():
    baseline = None
    for _ in range(3):
        judgement, baseline = visit(CASINO, baseline, categories=["HUMR"])
        assert (judgement.verdict, judgement.flags) == (Verdict.UNKNOWN, {Flag.SPAM})
        assert (judgement.evidence["spam"], baseline) == ("gambling", None)


@pytest.mark.parametrize("categories", [[], ["MISC"], ["GMB"], ["NEWS", "GMB"]])
def test_a_category_that_does_not_say_otherwise_raises_nothing(categories):
    judgement, baseline = visit(CASINO, categories=categories)
    assert not judgement.flags
    assert visit(CASINO, baseline, categories=categories)[0].rule == "identity.same"


def test_spam_that_became_the_baseline_is_still_noticed_and_the_real_site_may_return():
    baseline = visit(CASINO)[1]
    assert Flag.SPAM in visit(CASINO, baseline, categories=["NEWS"])[0].flags
    judgement, after = visit(Site(), baseline, categories=["NEWS"])
    assert (judgement.verdict, after.spam) == (Verdict.LIVE, None)
