"""Made-up sites whose name, build and text can each be changed alone."""

import random
from dataclasses import dataclass
from datetime import UTC, datetime

from probekeeper.capture.snapshot import Response, Snapshot
from probekeeper.reading.page import read_page
from probekeeper.verdicts.baseline import Baseline
from probekeeper.verdicts.sameness import judge_identity

LISTED = "http://riverwatch.example/"
LATIN = ("bdfgklmnprstvz", "aeiou")
CYRILLIC = ("бвгдзклмнпрст", "аеиоу")


def made_up_words(seed, count, alphabet=LATIN):
    chance = random.Random(seed)
    return ["".join(chance.choice(letters) for letters in alphabet * 4) for _ in range(count)]


@dataclass(frozen=True)
class Site:
    """Each field but the name seeds one part of the page."""

    name: str = "River Watch"
    menu: str = "ours"
    paths: str = "ours"
    theme: str = "ours"
    accounts: str = "ours"
    stories: str = "monday"
    length: int = 200
    alphabet: tuple[str, str] = LATIN

    def __str__(self):
        labels, paths = made_up_words(f"m{self.menu}", 8, self.alphabet), made_up_words(f"p{self.paths}", 8)
        menu = "".join(f'<li><a href="/{path}/">{label}</a>' for path, label in zip(paths, labels, strict=True))
        images = "".join(f'<img src="/{name}.png">' for name in made_up_words(f"t{self.theme}", 6))
        account = made_up_words(f"a{self.accounts}", 1)[0]
        return (
            f"<title>{self.name}</title><script>ga('UA-{random.Random(self.accounts).randrange(10**7)}-1')</script>"
            f"<ul>{menu}</ul>{images}<p>{' '.join(made_up_words(self.stories, self.length, self.alphabet))}</p>"
            f'<a href="https://twitter.com/{account}"></a>'
        )


STRANGER = Site("Quilted Gnome", "theirs", "theirs", "theirs", "theirs", "sale")
CASINO = """<title>Situs Slot Gacor: Judi Slot Online Terpercaya</title><h1>Daftar slot gacor hari ini</h1>
<p>Mainkan slot, togel dan live casino di situs judi resmi kami. Bonus anggota baru seratus persen, deposit pulsa tanpa
potongan, dan peluang maxwin setiap malam. Layanan pelanggan siap membantu anda selama dua puluh empat jam.</p>"""


def visit(page, baseline=None, *, listed=LISTED, at=None, categories=()):
    """Judges the page as found at `at`, and passes the next baseline through its stored form."""
    final = Response(at or listed, 200, body=str(page).encode())
    snapshot = Snapshot(listed, datetime(2026, 1, 1, tzinfo=UTC), hops=(final,))
    judgement, after = judge_identity(snapshot, read_page(final.url, final.body), baseline, categories)
    return judgement, after and Baseline.from_json(after.to_json())
