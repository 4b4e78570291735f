"""MediaWiki on SQLite, at the address of the English Wikipedia, and the sites that it and a list point to."""

from tests.lab.model import Site, article
from tests.lab.plan import unpacked
from tests.support.subjects import CODES, WORDS

_EXTENSIONS = ("ctype", "dom", "fileinfo", "iconv", "intl", "mbstring", "pdo", "pdo_sqlite", "xml", "xmlreader")

# Host names, with their subjects.
LISTED = {f"{subject}-desk-{number}.org": subject for subject in ("health", "money") for number in range(12)}
CITED = {"clinic-watch.org": "health", "budget-watch.org": "money"}
ARTICLES = {
    # Whichever of a subject's words are searched for, the text has them, and the title has none.
    "Ward": WORDS["en"]["health"] + ". See [https://clinic-watch.org/ this] and [https://lapsed-clinic.org/].",
    "Household finance": WORDS["en"]["money"] + ". See [https://budget-watch.org/ a report].",
}
ROWS = {f"https://{host}/": CODES[subject] for host, subject in LISTED.items()}


def wiki_sites():
    api = f"""
        location = /w/api.php {{
            include "{unpacked("etc/nginx/fastcgi_params")}";
            fastcgi_param SCRIPT_FILENAME "{unpacked("usr/share/mediawiki/api.php")}";
            fastcgi_pass 127.0.0.1:9000;
        }}
    """
    sites = [Site(host, {"/": article(host, subject)}) for host, subject in (LISTED | CITED).items()]
    return [Site("en.wikipedia.org", nginx=api), *sites]


def add_wiki(plan):
    folder = plan.folder / "mediawiki"
    code = unpacked("usr/share/mediawiki")
    settings = [f"extension={unpacked(f'usr/lib/php/*/{name}.so')}" for name in _EXTENSIONS]
    ini = plan.write("mediawiki/php.ini", "\n".join([*settings, "display_errors=0", "log_errors=1", ""]))
    php = [unpacked("usr/bin/php[0-9]*"), "-n", "-c", ini]
    install = [*php, code / "maintenance/install.php", "--dbtype=sqlite", f"--dbpath={folder}", f"--confpath={folder}"]
    install += ["--server=https://en.wikipedia.org", "--scriptpath=/w", "--pass=only-in-the-lab", "Wikipedia", "Admin"]
    texts = [plan.write(f"mediawiki/articles/{title}.txt", text) for title, text in ARTICLES.items()]
    plan.serve(
        "mediawiki",
        "127.0.0.1",
        9000,
        install,
        [*php, code / "maintenance/importTextFiles.php", *texts],
        [*php, code / "maintenance/runJobs.php"],
        [unpacked("usr/bin/php-cgi[0-9]*"), "-n", "-c", ini, "-b", "127.0.0.1:9000"],
        MW_CONFIG_FILE=folder / "LocalSettings.php",
        PHP_FCGI_MAX_REQUESTS="0",
    )
