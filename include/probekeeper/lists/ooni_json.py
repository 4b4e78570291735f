"""Finds the URLs in OONI's JSON: a test list, a check-in reply, Run descriptors, or a plain array."""

import re
from collections.abc import Iterator
from typing import Any

import orjson

from probekeeper.errors import InputError
from probekeeper.lists.cleaning import is_url, quoted, visible
from probekeeper.lists.layouts import ALIASES
from probekeeper.lists.list_tables import ListTable, unused_columns
from probekeeper.lists.records import COLUMNS, Problem
from probekeeper.lists.rows import category_code, refuse_our_own_export
from probekeeper.lists.tables import Record, column_name, column_names
from probekeeper.textfiles import UNDECODABLE, split_lines

_PLACES = (("results",), ("tests", "web_connectivity", "urls"), ("urls",), ("inputs",))
# OONI's own replies hold the country, which a list has in its name.
_KNOWN_KEYS = (*COLUMNS, "country_code")
_MAX_DEPTH = 8
_COMMENT_LINE = re.compile(r"^[ \t]*(?://|#).*", re.MULTILINE)


def read_json_table(text: str, file: str) -> ListTable:
    document, left_out = _parse(text, file), list[str]()
    items = _items(document, left_out)
    if items is None:
        raise InputError(f"{file} is JSON but holds no URLs. Give OONI's test list, check-in reply or Run descriptor.")
    if items and isinstance(items[0], dict):
        refuse_our_own_export(items[0], file)
    count = _at(document, "metadata", "count")
    whole = not (_at(document, "metadata", "next_url") or (isinstance(count, int) and count > len(items)))
    records = list(_records(items, text))
    problems = [Problem(file, None, cause, rejected=False) for cause in dict.fromkeys(left_out)]
    return ListTable(records, [*problems, *unused_columns(records, _KNOWN_KEYS, file)], whole=whole)


def _parse(text: str, file: str) -> Any:
    if UNDECODABLE.search(text):
        raise InputError(f"{file} is not UTF-8 text. Save it as UTF-8.")
    text = _COMMENT_LINE.sub("", text)
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError as error:
        try:
            return [orjson.loads(line) for line in split_lines(text) if visible(line)]
        except orjson.JSONDecodeError:
            raise InputError(
                f"{file}:{error.lineno}: the JSON is broken or cut short ({error.msg}). Mend it or fetch it again."
            ) from None


def _at(value: Any, *keys: str) -> Any:
    for key in keys:
        if not isinstance(value, dict):
            return None
        value = next((inner for name, inner in value.items() if column_name(name) == key), None)
    return value


def _items(value: Any, left_out: list[str], depth: int = 0) -> list[Any] | None:
    """The entries in an array or an object. `left_out` gains a remark for each part with URLs that is passed over."""
    if depth > _MAX_DEPTH or not isinstance(value, list | dict):
        return None
    if isinstance(value, list):
        if len(value) > 1 and all(isinstance(item, str) for item in value) and depth and category_code(value[1]):
            return [dict(zip(COLUMNS, value, strict=False))]
        found = [(item, _items(item, left_out, depth + 1)) for item in value]
        return [entry for item, inner in found for entry in ([item] if inner is None else inner)]
    is_row = isinstance(value.get("url"), str) and "nettests" not in value
    if is_row and (depth or not any(isinstance(_at(value, *place), list) for place in _PLACES)):
        return [value]
    if _at(value, "test_name") and _at(value, "inputs"):
        return _run_inputs(value, left_out)
    lists = {key: inner for key, inner in value.items() if isinstance(inner, list) and any(map(_is_entry, inner))}
    for place in (*_PLACES, ("nettests",), ("descriptor", "nettests")):
        if isinstance(inner := _at(value, *place), list):
            left_out += [f"the URLs under {quoted(key)} are not read" for key in lists if lists[key] is not inner]
            if place[-1] == "nettests":
                return [entry for nettest in inner for entry in _run_inputs(nettest, left_out)]
            return _items(inner, left_out, depth + 1)
    if _is_entry(value):
        return [value]
    if lists and all(map(category_code, lists)):
        return [
            {"category_code": key, **(item if isinstance(item, dict) else {"url": item})}
            for key, inner in lists.items()
            for item in inner
        ]
    # Of several, one may be a list of exceptions.
    return _items(next(iter(lists.values())), left_out, depth + 1) if len(lists) == 1 else None


def _is_entry(item: Any) -> bool:
    if isinstance(item, dict):
        return isinstance(_fields(item).get("url"), str) or "nettests" in item
    return isinstance(item, str) and is_url(item)


def _fields(item: dict[str, Any]) -> dict[str, Any]:
    return dict(zip(column_names(list(item), ALIASES), item.values(), strict=True))


def _run_inputs(nettest: Any, left_out: list[str]) -> list[Any]:
    inputs, extras, test = _at(nettest, "inputs"), _at(nettest, "inputs_extra"), str(_at(nettest, "test_name"))
    if not isinstance(inputs, list) or not inputs:
        return []
    if not test.startswith("web_connectivity"):
        left_out.append(f"the inputs of the test {quoted(test)} are not read, only those of web_connectivity")
        return []
    if not isinstance(extras, list) or len(extras) != len(inputs):
        if extras:
            left_out.append("inputs_extra is not as long as inputs, so its categories are not read")
        return inputs
    return [
        {"url": url, "category_code": _at(extra, "category_code")} for url, extra in zip(inputs, extras, strict=True)
    ]


def _records(items: list[Any], text: str) -> Iterator[Record]:
    offset, line = 0, 1
    for item in items:
        fields = _fields(item) if isinstance(item, dict) else {"url": item}
        cells = {name: _text(value) for name, value in fields.items() if value is not None}
        fault = "its url is not text" if isinstance(fields.get("url"), dict | list) else None
        # The parser keeps no positions, so look a short way ahead for the URL.
        found = text.find(f'"{cells["url"]}"', offset, offset + 4096) if "url" in cells else -1
        if found >= 0:
            offset, line = found + 1, line + text.count("\n", offset, found)
        yield Record(line, line, cells, len(cells), fault)


def _text(value: Any) -> str:
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return ", ".join(value)
    try:
        return orjson.dumps(value).decode() if isinstance(value, dict | list) else str(value)
    except orjson.JSONEncodeError:
        return "(nested too deeply)"
