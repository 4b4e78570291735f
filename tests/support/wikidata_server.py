"""A real SPARQL engine on loopback, which holds items in Wikidata's own RDF model."""

from itertools import count

from pyoxigraph import QueryResultsFormat, RdfFormat, Store

from tests.support.stand_in import Answer, StandIn

PARTY, NEWSPAPER, UNION, RELIGIOUS = "Q7278", "Q11032", "Q178790", "Q1530022"
# Two made-up classes, and a subclass of newspapers.
RIGHTS_GROUP, SHOP, DAILY = "Q900001", "Q900002", "Q1110794"

_PREFIXES = """
@prefix wd: <http://www.wikidata.org/entity/> .
@prefix wdt: <http://www.wikidata.org/prop/direct/> .
@prefix p: <http://www.wikidata.org/prop/> .
@prefix ps: <http://www.wikidata.org/prop/statement/> .
@prefix pq: <http://www.wikidata.org/prop/qualifier/> .
@prefix wikibase: <http://wikiba.se/ontology#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
"""
_BASICS = f"""
wd:Q1020 wdt:P297 "MW" . wd:Q114 wdt:P297 "KE" .
wd:{DAILY} wdt:P279 wd:{NEWSPAPER} . wd:{RIGHTS_GROUP} rdfs:label "human rights organization"@en .
"""
_LONGEST_REQUEST = 8000


class Wikidata(StandIn):
    """Set wikidata_url to its `url`."""

    def __init__(self):
        super().__init__()
        self._store, self._ids = Store(), count(1_000_001)
        self._load(_BASICS)

    def add(self, kind, *sites, former=(), ended=(), name="", country="wdt:P17 wd:Q1020", articles=0, more=""):
        """`former` sites are outranked by `sites`. `ended` ones are of the same rank, but have an end date."""
        item = f"wd:Q{next(self._ids)}"
        facts = [f"wdt:P31 wd:{kind}", country, f"wikibase:sitelinks {articles}", more]
        facts += [f'rdfs:label "{name}"@en, "autre"@fr'] * bool(name)
        facts += [f"wdt:P856 <{url}>" for url in (*sites, *ended)]
        facts += [f"p:P856 [ ps:P856 <{url}> ]" for url in (*sites, *former)]
        facts += [f'p:P856 [ ps:P856 <{url}> ; pq:P582 "2020-01-01" ]' for url in ended]
        self._load(f"{item} {' ; '.join(filter(None, facts))} .")

    def _load(self, turtle):
        self._store.load(_PREFIXES + turtle, RdfFormat.TURTLE)

    def answer(self, request):
        if len(request.target) > _LONGEST_REQUEST:
            return Answer("URI Too Long", 414)
        try:
            results = self._store.query(request.params["query"])
        except SyntaxError as error:
            return Answer(f"MalformedQueryException: {error}", 400)
        kind = QueryResultsFormat.JSON if request.params.get("format") == "json" else QueryResultsFormat.XML
        return Answer(results.serialize(format=kind), headers={"Content-Type": kind.media_type})
