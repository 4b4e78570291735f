"""The settings, group by group. Each field's description is its entry in the manual."""

import json
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, SecretStr, StringConstraints, field_validator

from probekeeper.categories import CATEGORIES

_Item = TypeVar("_Item")


def _split(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if value.lstrip().startswith('["') or value.strip() == "[]":
        return json.loads(value)
    return [part.strip() for part in value.split(",") if part.strip()]


# An array in the settings file; "a,b" in a variable.
Many = Annotated[tuple[_Item, ...], BeforeValidator(_split)]


class Section(BaseModel):
    """A group of settings. Each field's description is its entry in the manual."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, hide_input_in_errors=True)


class StoreSettings(Section):
    """Where state is kept"""

    database_url: SecretStr | None = Field(
        None, description="A `postgresql://` or `sqlite:///` URL. Default: `probekeeper.db` in the home."
    )
    snapshots: str = Field(
        "snapshots", description="The private store for snapshots and models: a folder or an `s3://` URL."
    )
    published: str = Field("published", description="The store that probes read: a folder or an `s3://` URL.")
    s3_endpoint: str | None = Field(
        None, description="The address of an S3 server other than Amazon's. Credentials come from `AWS_*` variables."
    )


class CycleSettings(Section):
    """The cycle and the status rule"""

    list_sources: Many[str] = Field(
        (), description="Files, folders or git URLs that a cycle imports when it is given none."
    )
    workers: int | None = Field(
        None,
        ge=1,
        description="Shards that fetch and judge at once, as processes or Airflow tasks. Default: one per core.",
    )
    strikes: int = Field(3, ge=1, description="Dead verdicts that make a URL `dead`.")
    strike_gap_days: float = Field(3, ge=0, description="A dead verdict counts only this long after the last strike.")
    strike_span_days: float = Field(14, ge=0, description="The least time from the first strike to the last.")
    strike_max_age_days: float = Field(30, gt=0, description="A last strike older than this retires nothing.")
    unreachable_days: float = Field(90, gt=0, description="Time without evidence that makes a URL `unreachable`.")
    vantage_sample: int = Field(
        30, ge=0, description="URLs fetched first to test our own network. 0 turns the vantage guard off."
    )
    contact: str | None = Field(
        None, description="The operator's e-mail address or page, sent to the services that ask for one."
    )


class ScheduleSettings(Section):
    """When URLs are visited"""

    min_visit_days: float = Field(
        2, ge=0, le=3650, description="The wait after a URL is first seen or changes state. It grows from there."
    )
    max_visit_days: float = Field(
        21,
        ge=0,
        le=3650,
        description="The longest wait, itself held under `strike_max_age_days`. 0 visits every URL in every cycle.",
    )


class CaptureSettings(Section):
    """Fetching and rendering"""

    resolvers: Many[str] = Field((), description="DNS servers, as `ADDRESS` or `ADDRESS:PORT`. Default: the system's.")
    second_resolvers: Many[str] = Field(
        ("9.9.9.10", "1.1.1.1"), description="Unfiltered DNS servers that must confirm that a name is gone, or private."
    )
    allow_private: bool = Field(False, description="Fetch from private, loopback and link-local addresses too.")
    concurrency: int = Field(200, ge=1, description="Fetches under way at once in each worker, stalled ones aside.")
    host_delay: float = Field(
        0.5, ge=0, description="Seconds between visits to one host; half that on one platform, a 20th on one address."
    )
    fetch_timeout: float = Field(20.0, gt=0, description="Seconds allowed for one visit or render, redirects included.")
    browser: str = Field("auto", description="`auto` finds Chromium on PATH, `off` never renders, or give its path.")
    render_all: bool = Field(False, description="Render every page, not only the doubtful ones.")
    render_budget: int = Field(500, ge=0, description="The most doubtful pages rendered in one cycle.")
    second_vantage: str | None = Field(None, description="A proxy URL whose view must agree with each dead verdict.")


class VerdictSettings(Section):
    """Verdicts"""

    misp_lists_url: str = Field(
        "https://raw.githubusercontent.com/MISP/misp-warninglists/main/lists/",
        description="The folder of MISP's warning lists, for parking services and sinkholes. Empty skips them.",
    )
    parking_services_url: str = Field(
        "https://tma22-parking.github.io/parking_services.json",
        description="Zirngibl et al.'s list of parking services. Empty skips it.",
    )
    block_fingerprints_url: str = Field(
        "https://raw.githubusercontent.com/ooni/blocking-fingerprints/main/",
        description="The folder of OONI's block-page fingerprints. Empty skips them.",
    )


def _category(value: Any) -> str:
    if (code := str(value).strip().upper()) not in CATEGORIES:
        raise ValueError(f"{str(value)[:40]!r} is not a category code. Choose from {', '.join(sorted(CATEGORIES))}")
    return code


_Sensitive = Annotated[Literal["PORN", "PROV", "MILX", "HATE"], BeforeValidator(_category)]


class RetirementPolicy(Section):
    """What leaves a list (also per list)"""

    auto_retire: Many[Literal["gone", "parked", "placeholder", "changed"]] = Field(
        ("gone", "parked", "placeholder"), description="Verdicts that retire a dead URL without asking."
    )
    max_retire_share: float = Field(
        0.25,
        ge=0,
        le=1,
        description="Retirements wait for a curator if they would take more of a list than this in 30 days...",
    )
    max_retire_rows: int = Field(10, ge=0, description="...and more rows than this, or would empty it.")
    keep_if_blocked: bool = Field(True, description="Keep a dead URL on the lists of countries that still block it.")
    abandoned_years: float = Field(
        3, ge=0, le=100, description="An audit asks about a live site whose newest date is this old. 0 never asks."
    )
    deny: Many[str] = Field(
        (), description="Domains, suffixes (`.il`) or URL prefixes that may not join the list, nor the global one."
    )
    deny_file: str | None = Field(None, description="A file of more deny rules, one a line.")
    deny_categories: Many[Annotated[str, BeforeValidator(_category)]] = Field(
        (), description="Category codes left out of every published form of the list. The global list keeps them."
    )
    sensitive_in_short: Many[_Sensitive] = Field(
        (), description="Which of PORN, PROV, MILX and HATE may be in the list's short, mixed and budget forms."
    )


_Language = Annotated[str, StringConstraints(to_lower=True, pattern=r"^[A-Za-z]{2,3}$")]


class AdditionPolicy(Section):
    """What joins a list (also per list)"""

    size_budget: int = Field(1000, ge=0, description="A harvest proposes nothing that would take a list past this.")
    max_additions: int = Field(
        50, ge=0, description="The most additions that one harvest proposes, counting those that still wait."
    )
    harvest_queries: int = Field(40, ge=0, description="The most searches for a list in one harvest.")
    harvest_fetches: int = Field(
        300, ge=0, le=3000, description="The most candidates fetched for a list in one harvest."
    )
    languages: Many[_Language] = Field(
        (), description="ISO 639-1 codes to search in. Default: those of a tenth or more of the list's pages."
    )
    reference_list: str = Field("global", description="The list whose mix of topics and categories is the yardstick.")
    sensitive_categories: Many[_Sensitive] = Field(
        (), description="Which of PORN, PROV, MILX and HATE may be harvested."
    )
    auto_approve_confidence: float | None = Field(
        None, gt=0, le=1, description="Approve additions of this confidence or more without asking. Default: never."
    )


class TopicSettings(Section):
    """Translation, topics and categories"""

    embedding_model: str = Field(
        "sentence-transformers/LaBSE",
        min_length=1,
        description="The multilingual model: its name on Hugging Face, a folder that holds it, or `off`.",
    )
    whole_encoder: bool | None = Field(
        None, description="`false` reads pages with token vectors alone: quicker, and worse. Default: every layer."
    )
    translator: Literal["embedding", "google", "off"] = Field(
        "embedding", description="What puts words into English: the multilingual model, or Google Cloud Translation."
    )
    google_project: str | None = Field(
        None, description="The Google Cloud project to bill. Credentials are found as Google's own tools find them."
    )
    google_translate_url: str = Field("https://translate.googleapis.com", description="Google Cloud Translation.")
    translation_cap_usd: float = Field(
        10, ge=0, le=1e9, description="The most spent at Google in a calendar month, at $20 a million characters."
    )
    topic_count: int | None = Field(None, ge=2, le=500, description="Topics to fit. Default: by held-out likelihood.")
    topic_alpha: float | None = Field(
        None, ge=0.01, le=1000, description="LDA's alpha, summed over topics. Default: by held-out likelihood."
    )
    topic_seed: int = Field(0, ge=0, lt=2**32, description="The same seed and pages give the same topics.")


# The harvest sources, in the order in which their hits are taken. Each is the module harvest/sources/NAME.py.
# A "web" source searches all of the web, so it also finds copies and successors. A "pages" source takes no queries.
# A "country" source is asked once about a list's country, and an "audience" source about the candidates.
HARVEST_SOURCES: dict[str, Literal["file", "country", "pages", "index", "web", "audience"]] = {
    "suggestions": "file",
    "ooni": "country",
    "wikidata": "country",
    "links": "pages",
    "searxng": "web",
    "wikipedia": "index",
    "gdelt": "index",
    "brave": "web",
    "crux": "audience",
}


# Who else is asked about a URL, in the order in which they are quoted. Each is the module witnesses/NAME.py.
WITNESSES = ("rdap", "archive", "ooni")


class ServiceSettings(Section):
    """Outside services"""

    harvest_sources: Many[Literal[tuple(HARVEST_SOURCES)]] = Field(  # type: ignore[valid-type]
        tuple(HARVEST_SOURCES),
        description="The sources that may be used. One that needs an address, key or file stays off until that is set.",
    )
    query_budget: int = Field(500, ge=0, description="The most requests sent to each free search service in one run.")
    wikipedia_url: str = Field(
        "https://{language}.wikipedia.org/w/api.php", description="Wikipedia's API; `{language}` is filled in."
    )
    wikidata_url: str = Field("https://query.wikidata.org/sparql", description="Wikidata's SPARQL service.")
    crux_url: str = Field(
        "https://raw.githubusercontent.com/zakird/crux-top-lists/main/data/country/",
        description="The folder of Chrome's top sites by country, which holds `cc/YYYYMM.csv.gz`.",
    )
    gdelt_url: str = Field("https://api.gdeltproject.org/api/v2/doc/doc", description="GDELT's article search.")
    searxng_url: str | None = Field(None, description="A SearXNG instance that has JSON output enabled.")
    brave_url: str = Field("https://api.search.brave.com/res/v1/web/search", description="Brave's web search.")
    brave_key: SecretStr | None = Field(
        None, description="A Brave Search key. Proposals keep the URLs found, so its plan must grant storage rights."
    )
    brave_budget: int = Field(100, ge=0, description="The most paid requests sent to Brave in one run.")
    suggestions_file: str | None = Field(
        None, description="URLs to vet at each harvest: one a line, or a table of `url`, `list` and `category_code`."
    )

    witnesses: Many[Literal[WITNESSES]] = Field(  # type: ignore[valid-type]
        WITNESSES, description="Who is asked before a URL is retired: its registry (`rdap`), `archive` and `ooni`."
    )
    rdap_bootstrap_url: str = Field(
        "https://data.iana.org/rdap/dns.json", description="IANA's file that names each ending's RDAP server."
    )
    blocking_evidence: str = Field(
        "ooni", min_length=1, description="Where to learn who still blocks a dead URL: `ooni`, `off`, or a file."
    )
    ooni_url: str = Field("https://api.ooni.io/api/v1/aggregation", description="OONI's aggregation API.")
    blocking_days: int = Field(90, ge=1, le=3650, description="Measurements older than this show no blocking.")
    blocking_min_measurements: int = Field(
        10, ge=1, description="Without a confirmed block, a country needs this many completed measurements..."
    )
    blocking_anomaly_share: float = Field(0.5, ge=0, lt=1, description="...and anomalies in more than this share.")

    backfill_archive: str = Field(
        "wayback",
        description="What Airflow backfills read: `wayback`, `commoncrawl` or a Memento TimeMap URL. "
        "A TimeMap also takes the Wayback Machine's place as a witness.",
    )
    wayback_url: str = Field("https://web.archive.org", description="The Wayback Machine.")
    commoncrawl_index_url: str = Field("https://index.commoncrawl.org", description="Common Crawl's URL index.")
    commoncrawl_data_url: str = Field("https://data.commoncrawl.org", description="Common Crawl's WARC files.")


class PublishSettings(Section):
    """Releases"""

    signing_key: SecretStr | None = Field(
        None,
        description="The Ed25519 key that signs releases: 32 bytes in base64, or a minisign key without a password. "
        "Default: one made on first use and kept in the private store.",
    )
    timestamp_days: float = Field(
        7, gt=0, le=365, description="Probes refuse a store that no cycle or `publish` has renewed for this long."
    )
    keep_releases: int | None = Field(
        None, ge=2, description="`publish` deletes all but this many of the newest releases. Default: keep them all."
    )
    licence: str | None = Field(None, description="The licence that releases state. Default: the source lists' own.")
    credit: str | None = Field(None, description="The credit that releases give. Default: the source lists' own.")


class ApprovalPolicy(Section):
    """Who approves (also per list)"""

    approvers: int = Field(
        1, ge=1, le=2, description="How many people must approve a change. An urgent removal needs only one."
    )


class ReviewSettings(Section):
    """The review app"""

    review_url: str | None = Field(
        None, pattern=r"^https?://[^\s?#@]+$", description="Where people reach the app, for invitations and digests."
    )
    review_token: SecretStr | None = Field(
        None, min_length=16, description="The token that `serve` asks for. Default: a new one at each start."
    )


class OperationSettings(Section):
    """Logs, alerts and retention"""

    log_format: Literal["text", "json"] = Field("text", description="`json` logs one object a line.")
    log_level: Literal["debug", "info", "warning", "error"] = Field("info", description="The least that is logged.")
    webhook_url: SecretStr | None = Field(
        None, description="Gets a JSON POST when a cycle fails, a guard trips, or anything else needs a person."
    )
    metrics_file: str | None = Field(None, description="A file that each cycle rewrites with Prometheus metrics.")
    retention_days: float = Field(
        180, gt=0, description="`prune` drops older snapshots, except baselines and current evidence."
    )

    @field_validator("webhook_url")
    @classmethod
    def _is_a_url(cls, url: SecretStr | None) -> SecretStr | None:
        if url and not url.get_secret_value().startswith(("http://", "https://")):
            raise ValueError("it must start with http:// or https://")
        return url
