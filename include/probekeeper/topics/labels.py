"""What a topic is called, wherever people or probes see it."""

from collections.abc import Mapping

_KEYWORDS_IN_A_LABEL = 3


def topic_label(topic_id: int, name: str | None, keywords: Mapping[str, list[str]] | None) -> str:
    """Returns a curator's name for it, or else its best keywords, in English if it has any."""
    by_language = keywords or {}
    words = by_language.get("en") or next(iter(by_language.values()), [])
    return name or " ".join(words[:_KEYWORDS_IN_A_LABEL]) or f"topic {topic_id}"
