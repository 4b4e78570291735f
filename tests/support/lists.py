"""Small lists, and ways to look at what was published."""

import csv
import hashlib
import io
import json
import os
import signal
import subprocess

from sqlalchemy import insert, select, update

from probekeeper.lists.importing import import_lists
from probekeeper.publish.steps import publish
from probekeeper.store.schema.lists import decisions, entries
from probekeeper.store.schema.observations import urls

HEADER = "url,category_code,category_description,date_added,source,notes\n"


def site(name):
    return f"https://{name}.example/"


def line(name, notes=""):
    return f"{site(name)},NEWS,News Media,2020-01-15,test,{notes}\n"


def csv_text(*names):
    return HEADER + "".join(map(line, names))


def write_list(folder, name, text):
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / (name if "." in name else f"{name}.csv")
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def load(ws, name, text, **options):
    """Imports the text as upstream's newest copy of the list."""
    return import_lists(ws, [str(write_list(ws.settings.home.parent / "upstream", name, text))], **options)


def set_url(ws, url, **values):
    with ws.db.write() as connection:
        assert connection.execute(update(urls).where(urls.c.url == url).values(values)).rowcount == 1


def set_entry(ws, url, **values):
    """Changes the URL's rows as a decision might, and logs one, since no other change is published."""
    with ws.db.write() as connection:
        url_id = connection.scalar(select(urls.c.id).where(urls.c.url == url))
        changed = update(entries).where(entries.c.url_id == url_id).values(values).returning(entries.c.id)
        before = {"entries": [{"id": entry_id} for entry_id in connection.scalars(changed)], "urls": []}
        assert before["entries"]
        logged = {"action": "retire", "outcome": "approved", "actor": "test", "decided_at": ws.now()}
        connection.execute(insert(decisions).values(url=url, before=before, **logged))


def current_manifest(store):
    return json.loads(store.get(json.loads(store.get("latest.json"))["manifest"]))


def released(ws, path):
    return ws.published.get(f"releases/{current_manifest(ws.published)['version']}/{path}").decode()


def released_rows(ws, path):
    return list(csv.DictReader(io.StringIO(released(ws, path), newline="")))


def assert_whole(store, *, copies=True):
    """The current release has every file that its manifest names, and no other."""
    manifest = current_manifest(store)
    for folder in (f"releases/{manifest['version']}/", *(["latest/"] if copies else [])):
        found = {key.removeprefix(folder) for key in store.keys(folder)}
        assert found == {*manifest["files"], "manifest.json", "manifest.json.minisig"}
        assert json.loads(store.get(f"{folder}manifest.json")) == manifest
        for path, facts in manifest["files"].items():
            data = store.get(folder + path)
            assert facts == {"sha256": hashlib.sha256(data).hexdigest(), "bytes": len(data)}, folder + path
    return manifest


def release_folders(store):
    return {key.split("/")[1] for key in store.keys("releases/")}


def git(folder, *arguments):
    identity = ("-c", "user.name=Test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false")
    return subprocess.run(["git", *identity, *map(str, arguments)], cwd=folder, check=True, capture_output=True).stdout


def commit_all(folder):
    if not (folder / ".git").exists():
        git(folder, "init", "-q")
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", "Change the lists")


def before_put(store, ending, action):
    """Acts once, just before a key with that ending is written."""
    put, pending = store.put, [action]

    def interrupted(key, data, **options):
        if pending and key.endswith(ending):
            pending.pop()()
        put(key, data, **options)

    store.put = interrupted


def publish_until_killed(ws, ending):
    before_put(ws.published, ending, lambda: os.kill(os.getpid(), signal.SIGKILL))
    publish(ws)
