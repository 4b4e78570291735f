"""Finds the sites in lists with one entry a line: plain lists, hosts files, resolvers' rules and filter lists."""

import base64
import ipaddress
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice

from probekeeper.lists.cleaning import is_url, quoted, visible, without_comment
from probekeeper.lists.records import Problem
from probekeeper.lists.tables import Record
from probekeeper.textfiles import decode_text, split_lines

_FILTER_TITLE = re.compile(r"\[(?:autoproxy|adblock|ublock|adguard)", re.IGNORECASE)
_FILTER_RULE = re.compile(r"(?:@@)?(?:\|\|[\w*.-]+(?:[\^/$:]|$)|\|https?://[^|]*\|?$)")
_DNSMASQ = re.compile(r"(?:server|address|local|ipset|nftset)=/(.+)/[^/]*")
_UNBOUND = re.compile(r'local-(?:zone|data): *"?([^\s"]+?)\.?["\s].*')
_CLASH = re.compile(r"(?:- )?DOMAIN(?:-SUFFIX)?,([\w-]+\.[\w.-]+)(?:,([^,]+))?")
_OWN_NAMES = re.compile(r"localhost[46]?(?:\.localdomain[46]?)?|local|broadcasthost|ip6-\w+|0\.0\.0\.0")
_BULLET = re.compile(r"(?:[-*+•]|\d{1,6}[.)])\s+")
_MARKDOWN_LINK = re.compile(r"\[[^\]]*\]\((\S+)\)")
_REMARK = re.compile(r"\s(?:[-–—]\s|//|\()")
# Plain words after a home page, or after a tab. After any other space they may be the rest of a file's name.
_DESCRIBED = re.compile(r"(https?://[^\s/]+/(?= )|https?://\S+(?=\t))\s[^/.]+")
# "[AutoProxy" in base64, as gfwlist is published.
_ENCODED_AUTOPROXY = "W0F1dG9Qcm94"


def read_rules(lines: Sequence[str], file: str) -> tuple[list[Record], list[Problem]] | None:
    """The sites that a hosts file, a resolver's rules or a filter list names. None for any other file."""
    lines = _decoded(lines, file)
    sample = [text for _, text in islice(_rules(lines), 200)]
    names: Callable[[str], list[str] | None]
    if _is_filter_list(sample):
        names = _filtered
    elif sum(_resolved(text) is not None for text in sample) * 2 > len(sample):
        names = _resolved
    else:
        return None
    records, problems = [], []
    for number, text in _rules(lines):
        bare = without_comment(text).strip()
        if text.startswith("@@") or (_CLASH.fullmatch(bare) and bare.upper().endswith(",DIRECT")):
            problems.append(Problem(file, number, f"{quoted(text)} is an exception, and adds no site", rejected=False))
        elif (found := names(text)) is None and (names is _filtered or not is_url(bare)):
            records.append(Record(number, number, {}, 1, f"the rule {quoted(text)} names no single site"))
        else:
            records += [Record(number, number, {"url": url}, 1) for url in ([bare] if found is None else found)]
    return records, problems


def plain_entries(record: Record) -> Iterator[Record]:
    """The URLs on a line of a plain list, without a comment, a bullet or Markdown around them."""
    line = record.cells["url"]
    text = without_comment(line)
    urls, note = [line if text == line else text.strip()], ""
    if not record.fault and not is_url(text):
        text = visible(text)
        text = text[bullet.end() :] if (bullet := _BULLET.match(text)) else text
        link, remark = _MARKDOWN_LINK.match(text), _REMARK.search(text)
        end = link.end() if link else remark.start() if remark else len(text)
        if described := _DESCRIBED.fullmatch(text[:end]):
            end = described.end(1)
        words = [link[1]] if link else [word.rstrip(",;") for word in text[:end].split()]
        # In "http://a.example/my file.pdf", the second word is no host.
        alike = len({"://" in word for word in words}) == 1 and not any("/" in w and "://" not in w for w in words[:-1])
        if alike and all(map(is_url, words)):
            urls, note = words, text[end:].strip()
    remarks = (f"the words {quoted(note)} after the URL are left out",) if note else ()
    for url in urls:
        yield Record(record.line, record.last_line, {"url": url}, 1, record.fault, remarks)


def _rules(lines: Sequence[str]) -> Iterator[tuple[int, str]]:
    return ((number, text) for number, line in enumerate(lines, 1) if (text := visible(line)) and text[0] not in "#!")


def _is_filter_list(sample: Sequence[str]) -> bool:
    if sample and _FILTER_TITLE.match(sample[0]):
        return True
    # One line of a table's note may look like a rule.
    rows = sum(bool(re.search(r"[,;\t]", text)) and not _FILTER_RULE.match(text) for text in sample)
    return any(map(_FILTER_RULE.match, sample)) and rows * 2 < len(sample)


def _decoded(lines: Sequence[str], file: str) -> Sequence[str]:
    if not (lines and lines[0].startswith(_ENCODED_AUTOPROXY)):
        return lines
    try:
        return split_lines(decode_text(base64.b64decode("".join(lines)), file).text)
    except ValueError:
        return lines


def _filtered(rule: str) -> list[str] | None:
    if _FILTER_TITLE.match(rule):
        return []
    if rule.startswith(("http://", "https://")) and "*" not in rule:
        return [without_comment(rule).strip()]
    address, _, options = without_comment(rule).partition("$")
    address = address.strip("|").removesuffix("^").removeprefix("*.")
    is_pattern = re.search(r"[*^]|#[@?$%]?#|#$", address) or address.startswith("/") or "badfilter" in options
    return [address] if not is_pattern and is_url(address) else None


def _resolved(line: str) -> list[str] | None:
    line = without_comment(line).strip()
    if rule := _DNSMASQ.fullmatch(line) or _UNBOUND.fullmatch(line):
        return rule[1].split("/")
    if rule := _CLASH.fullmatch(line):
        return [rule[1]]
    if len(line.split()) < 2 or "/" in line.split()[0]:
        return None
    address, *names = line.partition("#")[0].split() or [""]
    try:
        ipaddress.ip_address(address)
    except ValueError:
        return None
    sites = [name for name in names if not _OWN_NAMES.fullmatch(name)]
    return sites if names and (not sites or any(map(is_url, sites))) else None
