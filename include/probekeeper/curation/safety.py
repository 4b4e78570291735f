"""What may never join a list, because testing it could endanger a volunteer."""

import logging
import posixpath
import re
import unicodedata
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

from sqlalchemy import select

from probekeeper.categories import CATEGORIES
from probekeeper.curation.sensitive import SENSITIVE, category_of_address
from probekeeper.errors import InputError, SettingsError
from probekeeper.lists.countries import stored_countries
from probekeeper.lists.records import GLOBAL
from probekeeper.settings import Policy, Settings
from probekeeper.store.schema.lists import lists
from probekeeper.textfiles import read_text_file
from probekeeper.urls import ascii_host, host_of, is_private_host
from probekeeper.workspace import Workspace

log = logging.getLogger(__name__)

_DOMAIN = re.compile(r"[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*")
# What spreadsheets and word processors put around a lone cell.
_WRAPPING = " \t,;\"'“”‘’"
_BEFORE_COMMENT = re.compile(r"(?<![^\r\n])[^#\r\n]+")


@dataclass(frozen=True, slots=True)
class DenyRule:
    text: str
    # It covers this domain and all below it...
    domain: str
    # ...or, if not empty, only those of its URLs whose `_place` starts so.
    prefix: str = ""


def parse_deny_rule(text: str, where: str) -> DenyRule:
    """Parses one rule, or raises InputError: a rule that silently matched nothing would protect nobody."""
    name = text.removeprefix("*").removeprefix(".")
    url = name if "://" in name else f"http://{name}"
    try:
        domain = ascii_host(host_of(url)).removeprefix("www.")
    except UnicodeError:
        domain = ""
    if not _DOMAIN.fullmatch(domain) or re.search(r"[\s*]", name):
        raise InputError(
            f"{where}: {text[:80]!r} is not a deny rule. Write one domain (example.org), suffix (.il) or URL prefix."
        )
    return DenyRule(text, domain, _place(url))


def _place(url: str) -> str:
    """Returns the path and query with their case, escapes, dots and doubled slashes normalised."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return ""
    path = posixpath.normpath("/" + unquote(parts.path).replace("\\", "/").lstrip("/")).rstrip("/")
    return (f"{path}?{unquote(parts.query)}" if parts.query else path).casefold()


class Safety:
    def __init__(self, settings: Settings, countries: Mapping[str, str]) -> None:
        """`countries` has the stored country of each theme list, whose rules bind it. See `load_safety`."""
        self._settings = settings
        self._countries = countries
        self._rules: dict[str, dict[str, list[DenyRule]]] = {}
        self._denied: dict[str, frozenset[str]] = {}

    def objection(self, list_name: str, url: str, category: str = "", *, public: bool = False) -> str | None:
        """Says why the URL may not be on the list in that category, or None. A `public` answer quotes no rule."""
        if objection := self.category_objection(list_name, {category, category_of_address(url) or ""}):
            return objection
        host = host_of(url)
        if is_private_host(host) and not self._settings.allow_private:
            return "It names a private or local address, so a probe would test its volunteer's own network."
        rules = self._rules_for(list_name)
        if not rules:
            return None
        labels = host.split(".")
        for start in range(len(labels)):
            for rule in rules.get(".".join(labels[start:]), ()):
                if _place(url).startswith(rule.prefix):
                    return "It breaks a deny rule." if public else f"It breaks the deny rule {rule.text}."
        return None

    def category_objection(self, list_name: str, categories: Collection[str]) -> str | None:
        """Says which of the categories is denied, or too sensitive for a theme list. Other lists may hold those."""
        if denied := self.denied_categories(list_name).intersection(categories):
            return f"It is {min(denied)}, which deny_categories does not allow on {list_name}."
        if not self.is_theme_list(list_name) or not (sensitive := SENSITIVE.intersection(categories)):
            return None
        barred = sorted(sensitive.difference(self.policy_for(list_name).sensitive_categories))
        country = self._countries[list_name].upper()
        return f"It is {barred[0]}, which sensitive_categories does not allow in {country}." if barred else None

    def denied_categories(self, list_name: str) -> frozenset[str]:
        """The list's own, its country's and the top-level ones add up. None binds the global list."""
        if list_name not in self._denied:
            names = (list_name.lower(), self._countries.get(list_name.lower(), ""))
            policies = [self._settings, *filter(None, map(self._settings.lists.get, names))]
            codes = () if names[0] == GLOBAL else (code for policy in policies for code in policy.deny_categories)
            self._denied[list_name] = frozenset(codes)
        return self._denied[list_name]

    def barred_from_short(self, list_name: str) -> frozenset[str]:
        """The categories that a probe is not given when we choose for it."""
        return self.denied_categories(list_name) | SENSITIVE.difference(self.policy_for(list_name).sensitive_in_short)

    def is_theme_list(self, list_name: str) -> bool:
        return list_name in self._countries

    def policy_for(self, list_name: str) -> Policy:
        """The list's policy. A theme list has its country's languages, and no sensitive category that it lacks."""
        policy, denied = self._settings.policy_for(list_name), self.denied_categories(list_name)
        country = self._settings.policy_for(self._countries.get(list_name, list_name))
        own = self._settings.lists.get(list_name)
        chosen = own.model_fields_set if own else set()
        update = {
            "deny_categories": tuple(sorted(denied)),
            "languages": (policy if "languages" in chosen else country).languages,
        }
        for name in ("sensitive_categories", "sensitive_in_short"):
            wanted = getattr(policy if name in chosen else country, name)
            update[name] = tuple(code for code in wanted if code in getattr(country, name) and code not in denied)
        return policy.model_copy(update=update)

    def check_rules(self, list_names: Collection[str]) -> list[str]:
        """Returns a warning for each setting that misses its aim. Raises InputError for a rule that cannot be read."""
        every_rule = (rule.text for rules in self._rules_for(GLOBAL).values() for rule in rules)
        warnings = [
            f'The deny rule "{text}" means the domain ending .{text.lower()}, not a category. For the category, write '
            f'deny_categories = ["{text.upper()}"]. For the ending, write ".{text.lower()}".'
            for text in dict.fromkeys(every_rule)
            if text.upper() in CATEGORIES
        ]
        if GLOBAL in self._settings.lists and self._settings.lists[GLOBAL].deny_categories:
            warnings.append(
                "deny_categories in [lists.global] does nothing. Set it for a country, or at the top for all of them."
            )
        return warnings + [
            f"The settings have [lists.{name}], but there is no such list. "
            "Its policy and deny rules apply to no country. Use the name of the list's file."
            for name in sorted(self._settings.lists.keys() - {GLOBAL, *list_names, *self._countries.values()})
        ]

    def _rules_for(self, list_name: str) -> dict[str, list[DenyRule]]:
        if list_name not in self._rules:
            # Probes in every country test the global list, so every country's rules bind it.
            binding = (list_name.lower(), self._countries.get(list_name.lower()))
            own = [policy for name, policy in self._settings.lists.items() if name in binding or GLOBAL in binding]
            rules: dict[str, list[DenyRule]] = {}
            for policy in (self._settings, *own):
                for rule in self._read(policy):
                    rules.setdefault(rule.domain, []).append(rule)
            self._rules[list_name] = rules
        return self._rules[list_name]

    def _read(self, policy: Policy) -> Iterator[DenyRule]:
        for text in policy.deny:
            yield parse_deny_rule(_tidy(text), "The deny setting")
        if policy.deny_file:
            path = self._settings.path(policy.deny_file)
            lines = [_tidy(line) for line in read_text_file(path, exact=_BEFORE_COMMENT).splitlines()]
            if not any(lines):
                _warn_of_empty_file(path)
            yield from (parse_deny_rule(text, f"{path}:{number}") for number, text in enumerate(lines, 1) if text)


def unharvested_categories(policy: Policy) -> frozenset[str]:
    """The categories in which nothing is sought. `policy` is from `Safety.policy_for`."""
    return SENSITIVE.difference(policy.sensitive_categories).union(policy.deny_categories)


def load_safety(ws: Workspace) -> Safety:
    with ws.db.read() as connection:
        return Safety(ws.settings, stored_countries(connection))


@cache
def _warn_of_empty_file(path: Path) -> None:
    log.warning("%s holds no deny rule. If you expected rules, check that the file was saved.", path)


def _tidy(line: str) -> str:
    visible = "".join(character for character in line if unicodedata.category(character) != "Cf")
    unwrapped = unicodedata.normalize("NFKC", visible).strip(_WRAPPING)
    return re.split(r"(?:^|\s)#", unwrapped, maxsplit=1)[0].strip(_WRAPPING)


def check_settings(ws: Workspace) -> list[str]:
    """Returns warnings of settings that would do nothing, and raises for those that would stop a cycle."""
    if isinstance(path := ws.settings.blocking_source, Path) and not path.is_file():
        raise SettingsError(f"blocking_evidence names {path}, which is not a file. Give ooni, off, or a file's path.")
    with ws.db.read() as connection:
        names = set(connection.scalars(select(lists.c.name)))
    return load_safety(ws).check_rules(names)
