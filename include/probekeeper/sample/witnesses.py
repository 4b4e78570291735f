"""The sample web's archive and domain registry, which have watched its sites for years."""

import json
import re
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

from probekeeper.sample.sites import LISTED_ON, NOT_FOUND, SamplePage, page_at
from probekeeper.urls import host_of

_LAPSED = "malaria-watch.example"
_REGISTERED_ANEW = "open-pharmacy.example"
_JSON = "application/rdap+json"


def witness_reply(base: str, target: str, week: int) -> SamplePage:
    """Answers as the Wayback Machine, IANA and a registry would, all under the address `base`."""
    # The archive has each site as it was listed, and as it has been lately.
    listed = datetime.fromisoformat(LISTED_ON).replace(tzinfo=UTC)
    lately = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0) - timedelta(days=40)
    weeks = {listed: 0, lately: week}
    if target == "/dns.json":
        return SamplePage(json.dumps({"services": [[["example"], [f"{base}/rdap/"]]]}), content_type=_JSON)
    if domain := re.fullmatch("/rdap/domain/(.+)", target):
        created = lately - timedelta(days=200) if domain[1] == _REGISTERED_ANEW else listed - timedelta(days=900)
        record = {"objectClassName": "domain", "events": [{"eventAction": "registration", "eventDate": f"{created}"}]}
        if domain[1] == _LAPSED:
            record["status"] = ["redemption period"]
        return SamplePage(json.dumps(record), content_type=_JSON)
    if target.startswith("/cdx/") and (asked := re.search(r"url=http%3A%2F%2F([\w.-]+)", target)):
        rows = (f"- {at:%Y%m%d%H%M%S} http://{asked[1]}/ text/html 200 - 1\n" for at in weeks)
        return SamplePage("".join(rows), content_type="text/plain")
    if replay := re.fullmatch(r"/web/(\d{14})(?:id_)?/(.+)", target):
        wanted, url = datetime.strptime(replay[1], "%Y%m%d%H%M%S").replace(tzinfo=UTC), replay[2]
        at = min(weeks, key=lambda at: abs(at - wanted))
        if at != wanted:
            return SamplePage("", 302, {"Location": f"{base}/web/{at:%Y%m%d%H%M%S}id_/{url}"})
        headers = {"Memento-Datetime": format_datetime(at, usegmt=True), "Link": f'<{url}>; rel="original"'}
        page = page_at(host_of(url), "/", weeks[at])
        return page._replace(headers={**page.headers, **headers})
    return NOT_FOUND
