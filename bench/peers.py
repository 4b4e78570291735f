"""The peers of bench.cycle, each run as `peers.py NAME URL_FILE`. They print how many pages they got."""

import os
import sys
from pathlib import Path

AT_ONCE = 200


class FarmResolver:
    """Makes Scrapy ask the farm's DNS server, which the system's resolver cannot be pointed at."""

    def __init__(self, reactor):
        self.reactor = reactor

    @classmethod
    def from_crawler(cls, _crawler, reactor):
        return cls(reactor)

    def install_on_reactor(self):
        from twisted.names.client import Resolver

        host, port = os.environ["FARM_DNS"].split(":")
        client = Resolver(servers=[(host, int(port))], reactor=self.reactor)
        # Twisted would ask for every type of record.
        client.lookupAllRecords = client.lookupAddress
        self.reactor.installResolver(client)


def scrapy_run(urls, extract):
    import scrapy
    from scrapy.crawler import CrawlerProcess

    if extract:
        import trafilatura
    got = []

    class Spider(scrapy.Spider):
        name, start_urls = "bench", urls

        def parse(self, response):
            got.append(len(trafilatura.extract(response.body) or "") if extract else len(response.body))

    settings = {"CONCURRENT_REQUESTS": AT_ONCE, "LOG_LEVEL": "ERROR", "TELNETCONSOLE_ENABLED": False}
    if "FARM_DNS" in os.environ:
        settings["TWISTED_DNS_RESOLVER"] = FarmResolver
    process = CrawlerProcess({**settings, "REMOTE_CONTROL_ENABLED": False, "DOWNLOAD_DELAY": 0})
    process.crawl(Spider)
    process.start()
    return len(got)


def bare_half(urls):
    import asyncio
    import gzip

    import aiohttp

    from probekeeper.reading.page import read_page

    async def fetch_all():
        places = asyncio.Semaphore(AT_ONCE)
        async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0), trust_env=True) as session:

            async def one(url):
                async with places, session.get(url) as reply:
                    body = await reply.read()
                gzip.compress(body, 1)
                reading = read_page(url, body)
                return reading.language, len(reading.words)

            return len(await asyncio.gather(*map(one, urls)))

    return asyncio.run(fetch_all())


def bare_loop(urls):
    from multiprocessing import Pool

    with Pool(2) as pool:
        return sum(pool.map(bare_half, [urls[::2], urls[1::2]]))


if __name__ == "__main__":
    name, listed = sys.argv[1], Path(sys.argv[2]).read_text().split()
    print(bare_loop(listed) if name == "bare" else scrapy_run(listed, extract=name == "trafilatura"))
