"""Turns what a person typed into the string that a list holds. A well-formed URL comes back untouched."""

import ipaddress
import re
import unicodedata

from probekeeper.errors import InputError
from probekeeper.urls import MAX_URL_LENGTH, ascii_host, is_ip, spelling_key, without_credentials

_LABEL = r"[A-Za-z0-9_-]{1,63}"
_HOST = re.compile(rf"(?:{_LABEL}\.)*{_LABEL}\.?")
_ALREADY_CLEAN = re.compile(rf"https?://(?:{_LABEL}\.)+[A-Za-z]{{2,24}}/(?:[!#-;=?-\[\]-~]*)")
_SCHEME = re.compile(r"([A-Za-z][A-Za-z0-9+.-]*)://")
# Pasting after a scheme that was already there gives http://http://a.example, and typing gives http:/ or http//.
_SLIPPED_SCHEME = re.compile(r"^(?:https?:?/{1,2})*(https?)(?::/{1,2}|//)(?!/)", re.IGNORECASE)
_AUTHORITY = re.compile(r"(?P<host>\[[^\]]*\]|[^:]*)(?::(?P<port>[0-9]{0,5}))?")
_RUN_TOGETHER = re.compile(r"https?:$", re.IGNORECASE)
_WRAPPERS = {'"': '"', "'": "'", "<": ">", "“": "”", "‘": "’", "«": "»", "`": "`"}
# Persian and Indic words are spelt with these, so inside a path they are part of the address.
_SPELLING_JOINER = re.compile(r"(?<=[^\x00-\x7f])[\u200c\u200d](?=[^\x00-\x7f])")


def clean_url(text: str) -> str:
    """The listed string for a URL or a bare host. Raises InputError if the text is neither."""
    if len(text) < 200 and _ALREADY_CLEAN.fullmatch(text):
        return text
    try:
        return _cleaned(text)
    except ValueError as error:
        raise InputError(f"{quoted(text)} {error}. Write it like https://example.org/.") from None


def is_url(text: str) -> bool:
    try:
        clean_url(text)
    except InputError:
        return False
    return True


def visible(text: str) -> str:
    """The text without invisible characters and surrounding space."""
    if text.isascii() and text.isprintable():
        return text.strip()
    spelling = {match.start() for match in _SPELLING_JOINER.finditer(text)}
    kept = (
        character
        for index, character in enumerate(text)
        if character.isspace() or index in spelling or unicodedata.category(character) not in ("Cf", "Cc")
    )
    return "".join(kept).strip().strip("\u200c\u200d").strip()


def without_comment(line: str) -> str:
    """A # after a space starts a comment; any other belongs to the URL."""
    return re.split(r"\s#", line, maxsplit=1)[0]


def quoted(text: str) -> str:
    """A value as a message shows it: short, with invisible characters spelt out."""
    shown = without_credentials(text[:MAX_URL_LENGTH])
    return repr(shown if len(shown) <= 100 else f"{shown[:100]}...")


def _cleaned(text: str) -> str:
    if len(text) > 2 * MAX_URL_LENGTH:
        raise ValueError(f"is longer than {MAX_URL_LENGTH:,} characters")
    text = _unwrapped(visible(text))
    if any(character.isspace() for character in text):
        raise ValueError("is not a URL: it has white space inside")
    if re.search("[\\\\\ud800-\udfff\ufffd]", text):
        raise ValueError("is not a URL: it has a backslash or a damaged character")
    text = _SLIPPED_SCHEME.sub(r"\1://", text)
    named = _SCHEME.match(text)
    # A bare host gets http: probes then try https too, and sites that have it redirect.
    scheme, rest = (named[1].lower(), text[named.end() :]) if named else ("http", text.removeprefix("//"))
    if scheme not in ("http", "https"):
        raise ValueError("is not an http or https URL")
    authority = re.split(r"[/?#]", rest, maxsplit=1)[0]
    tail = rest[len(authority) :]
    # Question marks stand for letters lost to a code page. "http:" inside a host is two URLs that ran together.
    if tail.startswith("??") or (tail.startswith("?") and authority.endswith(".")) or _RUN_TOGETHER.search(authority):
        raise ValueError("has an impossible host name")
    url = f"{scheme}://{_authority(authority, bare=not named)}{'' if tail.startswith('/') else '/'}{tail}"
    # The spelling key escapes the URL, and both must fit a database index.
    if max(len(url.encode()), len(spelling_key(url).encode())) > MAX_URL_LENGTH:
        raise ValueError(f"is longer than {MAX_URL_LENGTH:,} characters")
    return url


def _unwrapped(text: str) -> str:
    while len(text) > 1 and _WRAPPERS.get(text[0]) == text[-1]:
        text = text[1:-1].strip()
    # A spreadsheet's mark for "this cell is text".
    return text.removeprefix("'")


def _authority(text: str, *, bare: bool) -> str:
    if "@" in text:
        raise ValueError("is not a web address" if bare else "holds a user name or password, which would be published")
    parts = _AUTHORITY.fullmatch(text)
    if not parts or (parts["port"] and not 0 < int(parts["port"]) < 65536):
        raise ValueError("is not a URL" if bare else "has an impossible port")
    host = _bare_host(parts["host"]) if bare else _host(parts["host"])
    if "." not in host.removesuffix(".") and host.lower() != "localhost" and not host.startswith("["):
        raise ValueError("has no whole host name")
    return f"{host}:{parts['port']}" if parts["port"] else host


def _host(host: str) -> str:
    try:
        if host.startswith("[") and "%" not in host:
            ipaddress.IPv6Address(host[1:].removesuffix("]"))
            return host
        if not host.isascii():
            host = ascii_host(host) + ("." if host.endswith(".") else "")
    except ValueError:
        raise ValueError("has an impossible host name") from None
    if len(host) > 254 or not _HOST.fullmatch(host):
        raise ValueError("has an impossible host name" if host else "has no host name")
    return host


def _bare_host(host: str) -> str:
    """Without a scheme to vouch for it, only what is plainly a domain or an address passes."""
    # Blocklists write .example.org or *.example.org for a whole domain.
    host = _host(host.removeprefix("*").removeprefix(".")).lower()
    name = host.removesuffix(".")
    if is_ip(name):
        try:
            ipaddress.ip_address(name.strip("[]"))
        except ValueError:
            raise ValueError("is not a URL or a host name") from None
    elif not re.search(r"\.(?:[a-z]{2,}|xn--[a-z0-9-]+)$", name):
        raise ValueError("is not a URL or a host name")
    return host
