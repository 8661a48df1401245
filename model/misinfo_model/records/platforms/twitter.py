"""Tweets of API v1.1 and v2: alone, in pages, or flattened by twarc."""

from functools import partial
from typing import Any

from misinfo_model.records.fields import find
from misinfo_model.records.platforms.entry import Entry, read_page, unescape

# The stream's and the compliance feed's messages, each an object under one of these keys.
_NOTICES = {
    *("delete", "disconnect", "drop", "limit", "scrub_geo", "status_withheld", "tweet_edit"),
    *("undrop", "user_delete", "user_profile_modification", "user_protect", "user_suspend"),
    *("user_undelete", "user_unprotect", "user_unsuspend", "user_withheld", "warning", "withheld"),
}
_WHOLE_TEXTS = frozenset({"extended_tweet", "note_tweet", "referenced_tweets", "retweeted_status"})


def read(record: Any) -> list[Entry] | None:
    match record:
        case {"data": data}:
            tweets = data if isinstance(data, list) else [data]
            return read_page(tweets, partial(_read_tweet, included=_included(record)))
        case list(tweets) | {"statuses": list(tweets)} | {"results": list(tweets)}:
            return read_page(tweets, partial(_read_tweet, included={}))
    return _read_tweet(record, {})


def is_shortened(tweet: dict[str, Any]) -> bool:
    """Its `text` is only the start of a whole one that it holds elsewhere."""
    if _WHOLE_TEXTS.isdisjoint(tweet):
        return False
    entries = _read_tweet(tweet, {})
    return bool(entries and entries[0].body != unescape(tweet["text"]))


def _included(page: dict[str, Any]) -> dict[str, Any]:
    tweets = find(page, "includes.tweets")
    if not isinstance(tweets, list):
        return {}
    return {tweet["id"]: tweet for tweet in tweets if isinstance(find(tweet, "id"), str)}


def _read_tweet(tweet: Any, included: dict[str, Any]) -> list[Entry] | None:
    if not isinstance(tweet, dict):
        return None
    # A retweet's own text is cut short.
    text = _full_text(_retweeted(tweet, included)) or _full_text(tweet)
    if text is not None:
        key = tweet.get("id_str") or tweet.get("id")
        return [Entry(tweet, key, unescape(text), time=tweet.get("created_at"))]
    return [] if _is_notice(tweet) else None


def _retweeted(tweet: dict[str, Any], included: dict[str, Any]) -> Any:
    references = tweet.get("referenced_tweets")
    for reference in references if isinstance(references, list) else ():
        match reference:
            case {"type": "retweeted", "id": str(original)}:
                return included.get(original, reference)
    return tweet.get("retweeted_status")


def _full_text(tweet: Any) -> str | None:
    match tweet:
        case (
            {"note_tweet": {"text": str(text)}}
            | {"extended_tweet": {"full_text": str(text)}}
            | {"full_text": str(text)}
            | {"text": str(text)}
        ):
            return text
    return None


def _is_notice(message: dict[str, Any]) -> bool:
    match message:
        case {"action": str(), "id": str(), "reason": str()} | {"meta": {"result_count": 0}}:
            return True
        case {"errors": list()} if len(message) == 1:
            return True
    return len(message) == 1 and any(isinstance(message.get(key), dict) for key in _NOTICES)
