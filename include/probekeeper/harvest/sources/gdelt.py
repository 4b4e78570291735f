"""GDELT's search of the last three months of news, which it reads in English translation."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

from probekeeper.harvest.sources.base import (
    Hit,
    Query,
    Source,
    is_web_url,
    language_of,
    search_cache,
    search_terms,
    short_text,
)
from probekeeper.services.client import ATTEMPTS, Service, ServiceClient, excerpt, objects_in
from probekeeper.services.reply_cache import ReplyCache
from probekeeper.urls import host_of
from probekeeper.workspace import Workspace

MAX_RECORDS = 250
MAX_HITS = 60
# GDELT has no pages: a full reply is followed by asking for the time before it.
_SLICES_IN_DAYS = ((30, 0), (60, 30), (89, 60))
# GDELT refuses a query that holds a shorter keyword.
_MIN_KEYWORD_LENGTH = 3


def _pairs(text: str) -> dict[str, str]:
    return dict(re.findall(r"(\w+)=(\w+)", text))


_LANGUAGES = _pairs(
    """af=afrikaans sq=albanian ar=arabic hy=armenian az=azerbaijani bn=bengali bs=bosnian bg=bulgarian ca=catalan
    zh=chinese hr=croatian cs=czech da=danish nl=dutch en=english et=estonian fi=finnish fr=french gl=galician
    ka=georgian de=german el=greek gu=gujarati he=hebrew hi=hindi hu=hungarian is=icelandic id=indonesian it=italian
    ja=japanese kn=kannada kk=kazakh ko=korean lv=latvian lt=lithuanian mk=macedonian ms=malay ml=malayalam mr=marathi
    mn=mongolian ne=nepali no=norwegian nb=norwegian fa=persian pl=polish pt=portuguese pa=punjabi ro=romanian
    ru=russian sr=serbian si=sinhalese sk=slovak sl=slovenian so=somali es=spanish sw=swahili sv=swedish ta=tamil
    te=telugu th=thai bo=tibetan tr=turkish uk=ukrainian ur=urdu vi=vietnamese"""
)
# GDELT names countries by FIPS 10-4, where CH is China and RS is Russia. A country not named here is not filtered.
_FIPS = _pairs(
    """ad=AN ae=AE af=AF ag=AC al=AL am=AM ao=AO ar=AR at=AU au=AS az=AJ ba=BK bb=BB bd=BG be=BE bf=UV bg=BU bh=BA
    bi=BY bj=BN bn=BX bo=BL br=BR bs=BF bt=BT bw=BC by=BO bz=BH ca=CA cd=CG cf=CT cg=CF ch=SZ ci=IV cl=CI cm=CM cn=CH
    co=CO cr=CS cu=CU cv=CV cy=CY cz=EZ de=GM dj=DJ dk=DA dm=DO do=DR dz=AG ec=EC ee=EN eg=EG er=ER es=SP et=ET fi=FI
    fj=FJ fr=FR ga=GB gb=UK gd=GJ ge=GG gh=GH gm=GA gn=GV gq=EK gr=GR gt=GT gw=PU gy=GY hk=HK hn=HO hr=HR ht=HA hu=HU
    id=ID ie=EI il=IS in=IN iq=IZ ir=IR is=IC it=IT jm=JM jo=JO jp=JA ke=KE kg=KG kh=CB km=CN kp=KN kr=KS kw=KU kz=KZ
    la=LA lb=LE lc=ST li=LS lk=CE lr=LI ls=LT lt=LH lu=LU lv=LG ly=LY ma=MO mc=MN md=MD me=MJ mg=MA mk=MK ml=ML mm=BM
    mn=MG mo=MC mr=MR mt=MT mu=MP mv=MV mw=MI mx=MX my=MY mz=MZ na=WA ne=NG ng=NI ni=NU nl=NL no=NO np=NP nz=NZ om=MU
    pa=PM pe=PE pg=PP ph=RP pk=PK pl=PL pr=RQ ps=WE pt=PO py=PA qa=QA ro=RO rs=RI ru=RS rw=RW sa=SA sc=SE sd=SU se=SW
    sg=SN si=SI sk=LO sl=SL sn=SG so=SO sr=NS ss=OD st=TP sv=ES sy=SY sz=WZ td=CD tg=TO th=TH tj=TI tl=TT tm=TX tn=TS
    tr=TU tt=TD tw=TW tz=TZ ua=UP ug=UG us=US uy=UY uz=UZ ve=VE vn=VM xk=KV ye=YM za=SF zm=ZA zw=ZI"""
)


def open_source(ws: Workspace) -> Source:
    url, budget = ws.settings.gdelt_url, ws.settings.query_budget
    # Its TLS handshake alone can take over 10 s.
    service = Service("GDELT", url, "gdelt_url", interval=5.5, connect_timeout=25, timeout=45, budget=budget)
    return GdeltSource(ServiceClient(ws.db, service, ws.settings.contact), search_cache(ws), ws.now)


class GdeltSource:
    name = "gdelt"

    def __init__(self, client: ServiceClient, cache: ReplyCache, now: Callable[[], datetime]) -> None:
        self._client = client
        self._cache = cache
        self._now = now

    def search(self, query: Query) -> Iterator[Hit]:
        if not (terms := _terms(query)):
            return
        # One article a host: the list wants sites, and a busy one would fill the reply.
        hosts: set[str] = set()
        for days in _SLICES_IN_DAYS:
            articles = self._slice(terms, days)
            for url, title in articles:
                if url and host_of(url) not in hosts and len(hosts) < MAX_HITS:
                    hosts.add(host_of(url))
                    yield Hit(url, self.name, query.text, title)
            if len(articles) < MAX_RECORDS or len(hosts) == MAX_HITS:
                return

    def _slice(self, terms: str, days_ago: tuple[int, int]) -> Any:
        key = f"{self._client.service.url} {days_ago} {terms}"
        return self._cache.remember(key, lambda: self._ask(terms, days_ago))

    def _ask(self, terms: str, days_ago: tuple[int, int]) -> list[tuple[str, str]]:
        start, end = (f"{self._now() - timedelta(days=days):%Y%m%d%H%M%S}" for days in days_ago)
        params = {"query": terms, "mode": "artlist", "format": "json", "maxrecords": MAX_RECORDS, "sort": "hybridrel"}
        for _ in range(ATTEMPTS):
            reply = self._client.get_whole(
                self._client.service.url, params | {"startdatetime": start, "enddatetime": end}
            )
            if reply.status != 200 or reply.body.lstrip().startswith(b"{"):
                break
            # Complaints come as prose, with status 200.
            if "limit requests" not in reply.text:
                raise self._client.error(f"refused the query ({excerpt(reply.text)})", "Other queries are still tried.")
            self._client.back_off(reply, self._client.service.cool_off)
        else:
            self._client.give_up("says that we ask too often", "Run again later.")
        # Titles hold escapes that JSON does not have, such as \'.
        mended = re.sub(rb'(\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})|\\', lambda match: match[1] or b"", reply.body)
        return [
            (article["url"] if is_web_url(article.get("url")) else "", short_text(article.get("title")))
            for article in objects_in(self._client.json_of(replace(reply, body=mended)), "articles")[:MAX_RECORDS]
        ]


def _terms(query: Query) -> str:
    terms = search_terms(replace(query, text=query.english or query.text))
    if not query.exact:
        # A word in another script cannot match a translation. One with a hyphen must be quoted.
        words = [word for word in terms.split() if len(word) >= _MIN_KEYWORD_LENGTH and max(word) < "\u0250"]
        terms = " ".join(word if word.isalnum() else f'"{word}"' for word in words)
    if not terms:
        return ""
    if language := _LANGUAGES.get(language_of(query) or ""):
        terms += f" sourcelang:{language}"
    if country := _FIPS.get((query.country or "").lower()):
        terms += f" sourcecountry:{country}"
    return terms
