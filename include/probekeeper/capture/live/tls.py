"""Which certificates we trust, and what we record of a handshake."""

import asyncio
import os
import ssl
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

import certifi

from probekeeper.capture.snapshot import TlsFacts
from probekeeper.errors import SettingsError

_MAX_NAMES = 50


def own_authorities() -> tuple[str | None, str | None]:
    """The operator's file and folder of CA certificates."""
    return os.environ.get("SSL_CERT_FILE") or None, os.environ.get("SSL_CERT_DIR") or None


def check_authorities() -> None:
    """Raises SettingsError now, so that a bad SSL_CERT_FILE does not pass for a fault of every site."""
    if any(own_authorities()):
        client_context()


def client_context(*, for_proxy: bool = False) -> ssl.SSLContext:
    return _context(*own_authorities(), for_proxy)


@lru_cache(maxsize=4)
def _context(file: str | None, folder: str | None, for_proxy: bool) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.set_alpn_protocols(["http/1.1"])
    # Python's own list leaves out ciphers that browsers still accept and old sites still need.
    context.set_ciphers("DEFAULT")
    context.options |= getattr(ssl, "OP_LEGACY_SERVER_CONNECT", 0x4)
    if not for_proxy:
        # X25519 makes a handshake four times as costly in Debian's OpenSSL 3.0. TLS 1.3 requires P-256 of every
        # server, and one that lacks it gets curl's second try.
        context.set_ecdh_curve("prime256v1")
    try:
        context.load_verify_locations(file or certifi.where(), folder)
    except OSError as error:
        raise SettingsError(f"SSL_CERT_FILE ({file}) cannot be read: {error}. Mend it or unset it.") from None
    return context


def describe(transport: asyncio.Transport) -> TlsFacts:
    connection = transport.get_extra_info("ssl_object")
    certificate: dict[str, Any] = transport.get_extra_info("peercert") or {}
    expiry = certificate.get("notAfter")
    return TlsFacts(
        version=(connection and connection.version()) or "",
        subject=_name(certificate.get("subject", ())),
        issuer=_name(certificate.get("issuer", ())),
        names=tuple(name for _, name in certificate.get("subjectAltName", ())[:_MAX_NAMES] if isinstance(name, str)),
        not_after=datetime.fromtimestamp(ssl.cert_time_to_seconds(expiry), UTC).isoformat() if expiry else "",
    )


def _name(parts: tuple[tuple[tuple[str, str], ...], ...]) -> str:
    return ", ".join(value for part in parts for key, value in part if key in ("organizationName", "commonName"))
