"""The corpus's real pages, with their labels, ready to be shown under another host."""

import csv
from collections import defaultdict
from typing import NamedTuple

from w3lib.encoding import html_to_unicode
from warcio import ArchiveIterator

from probekeeper.urls import host_of


class LabelledPages(NamedTuple):
    url: str
    label: str
    kind: str
    # Oldest first.
    bodies: list

    def at(self, url, index=-1):
        """A capture as text, with its host's name replaced by the URL's."""
        text = html_to_unicode(None, self.bodies[index])[1]
        return text.replace(host_of(self.url).removeprefix("www."), host_of(url).removeprefix("www."))


def read_labelled(corpus, name):
    bodies = defaultdict(list)
    with (corpus / f"{name}.warc.gz").open("rb") as file:
        for record in ArchiveIterator(file):
            if record.rec_type == "response":
                bodies[record.rec_headers["WARC-Target-URI"]].append(record.content_stream().read())
    with (corpus / f"{name}.csv").open(encoding="utf-8") as file:
        return [
            LabelledPages(row["url"], row["label"], row["kind"], bodies[row["url"]]) for row in csv.DictReader(file)
        ]
