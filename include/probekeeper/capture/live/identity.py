"""The one browser that every request claims to come from, whether aiohttp, curl or Chromium sends it."""

from probekeeper.capture.targets import Target

# curl_cffi must have this version's handshake, so raise its lowest version in pyproject.toml along with it.
CHROME = 154
USER_AGENT = (
    f"Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/{CHROME}.0.0.0 "
    "Safari/537.36"
)
PLATFORM = "Windows"
# Chrome derives the order and the made-up brand from its version.
BRANDS = (("Chromium", CHROME), ("Google Chrome", CHROME), ("Not A(Brand", 99))

CLIENT_HINTS = {
    "sec-ch-ua": ", ".join(f'"{brand}";v="{version}"' for brand, version in BRANDS),
    "sec-ch-ua-mobile": "?0",
    "sec-ch-ua-platform": f'"{PLATFORM}"',
}
_HEADERS = {
    "Upgrade-Insecure-Requests": "1",
    "User-Agent": USER_AGENT,
    "Accept": "text/html,application/xhtml+xml,application/xml;q=0.9,image/avif,image/webp,image/apng,*/*;q=0.8,"
    "application/signed-exchange;v=b3;q=0.7",
    "Sec-Fetch-Site": "none",
    "Sec-Fetch-Mode": "navigate",
    "Sec-Fetch-User": "?1",
    "Sec-Fetch-Dest": "document",
    "Accept-Encoding": "gzip, deflate, br, zstd",
    "Accept-Language": "en-US,en;q=0.9",
}


def browser_headers(target: Target) -> dict[str, str]:
    """Chrome sends its client hints only over TLS."""
    return CLIENT_HINTS | _HEADERS if target.scheme == "https" else dict(_HEADERS)
