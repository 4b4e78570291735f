"""A loopback stand-in for OONI's aggregation API."""

from urllib.parse import parse_qs, urlsplit

from probekeeper.urls import host_of
from tests.support.stand_in import Answer, StandIn


class Ooni(StandIn):
    """Set ooni_url to its `url`."""

    def __init__(self):
        super().__init__()
        self.rows = []
        self.observations = []
        # What is left of the server's time, and what each query takes of it, in 10 ms.
        self.quota, self.cost = 4000, 10
        self.is_too_large = lambda params: False

    def add(self, url, country, measurements, confirmed=0, anomalies=0, failures=0):
        counts = {"confirmed_count": confirmed, "anomaly_count": anomalies, "measurement_count": measurements}
        rest = {"failure_count": failures, "ok_count": measurements - confirmed - anomalies - failures}
        self.rows.append({"input": url, "probe_cc": country.upper(), **counts, **rest})

    def observe(self, host, country, day, count=10, failure="none"):
        row = {"hostname": host, "probe_cc": country.upper(), "timestamp": f"{day}T00:00:00", "failure": failure}
        self.observations.append({**row, "observation_count": count})

    def answer(self, request):
        if request.path.endswith("/observations"):
            return self._observed(parse_qs(urlsplit(request.target).query))
        if {request.params.get("axis_x"), request.params.get("axis_y")} != {"input", "probe_cc"}:
            return Answer({"msg": "Invalid axis name", "v": 0}, 400)
        if self.quota <= 0:
            return Answer("Quota exceeded", 429)
        self.quota = max(0, self.quota - self.cost)
        headers = {"X-RateLimit-Remaining": self.quota}
        if self.is_too_large(request.params):
            return Answer({"detail": "query failed"}, 400, headers)
        if country := request.params.get("probe_cc"):
            rows = [row for row in self.rows if row["probe_cc"] == country]
            return Answer({"v": 0, "dimension_count": 2, "result": rows}, 200, headers)
        domains, only = request.params["domain"].split(","), request.params.get("input")
        rows = [row for row in self.rows if host_of(row["input"]) in domains and only in (None, row["input"])]
        return Answer({"v": 0, "dimension_count": 2, "result": rows}, 200, headers)

    def _observed(self, query):
        if set(query["group_by"]) != {"hostname", "probe_cc", "timestamp", "failure"}:
            return Answer({"detail": "the stand-in knows only one grouping"}, 422)
        (since,), (until,) = query["since"], query["until"]
        rows = [row for row in self.observations if row["hostname"] in query["hostname"]]
        return Answer({"results": [row for row in rows if since <= row["timestamp"] < until]})
