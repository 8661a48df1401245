import json

import pytest

from misinfo_model.records import Fault, Layout, LayoutName, Post, UnreadableRecord, limits
from misinfo_model.records.times import epoch_seconds
from tests.model.records.samples import bluesky, comment, status, submission, tweet_v1, tweet_v2

RAIN = "Rain at noon"
URI = "at://did:plc:abc/app.bsky.feed.post/3k"
V1 = "1200000000000000001"
RETWEET = {"type": "retweeted", "id": "20"}
LINK = (
    '<p><span class="h-card"><a href="https://example.org/@w" title="a>b">@<span>w</span></a>'
    '</span> it&#39;s &lt;b&gt;<br />wet</p><p><a href="https://example.org/rain">'
    '<span class="invisible">https://</span><span>example.org/rain</span></a></p>'
)


def decode(layout, record, **options):
    return Layout(LayoutName(layout), **options).decode(json.dumps(record).encode())


POSTS = {
    "bluesky post": (bluesky(), URI, RAIN),
    "bluesky edit": (bluesky("update", text="Snow"), URI, "Snow"),
    "mastodon html": (status(LINK), "11", "@w it's <b>\nwet\n\nhttps://example.org/rain"),
    "mastodon list": (status("<ul><li>one</li><li>two</li></ul>"), "11", "one\n\ntwo"),
    "mastodon endless entity": (status(f"a&#{'9' * 5000};"), "11", "a\ufffd"),
    "mastodon warning": (status(spoiler_text="Weather"), "11", f"Weather\n\n{RAIN}"),
    "mastodon boost": (status("", id="12", reblog=status(spoiler_text="W")), "12", f"W\n\n{RAIN}"),
    "mastodon edit": ({"event": "status.update", "payload": json.dumps(status())}, "11", RAIN),
    "mastodon webhook": ({"event": "status.created", "object": status()}, "11", RAIN),
    "twitter v1 entities": (tweet_v1("a &amp;lt; b &gt; c &copy"), V1, "a &lt; b > c &copy"),
    "twitter v1 long": (tweet_v1("Rain…", extended_tweet={"full_text": RAIN}), V1, RAIN),
    "twitter v1 extended": (tweet_v1(None, full_text=RAIN), V1, RAIN),
    "twitter v1 quote": (tweet_v1(quoted_status=tweet_v1("Other")), V1, RAIN),
    "twitter v1 retweet": (
        tweet_v1(
            "RT @w: R…", retweeted_status={"text": "R…", "extended_tweet": {"full_text": RAIN}}
        ),
        V1,
        RAIN,
    ),
    "twitter v2 long": ({"data": tweet_v2("Rain…", note_tweet={"text": RAIN})}, "21", RAIN),
    "twitter v2 retweet": (
        {
            "data": tweet_v2("RT @w: R…", referenced_tweets=[RETWEET]),
            "includes": {"tweets": [tweet_v2("Other", id="19"), tweet_v2(id="20")]},
        },
        "21",
        RAIN,
    ),
    "twitter v2 flat": (tweet_v2("RT", referenced_tweets=[RETWEET | {"text": RAIN}]), "21", RAIN),
    "twitter v2 original absent": (tweet_v2("RT @w", referenced_tweets=[RETWEET]), "21", "RT @w"),
    "reddit comment": (comment("&gt; Rain"), "t1_k1", "> Rain"),
    "reddit removed comment": (comment("[removed]"), "t1_k1", ""),
    "reddit submission": (submission(), "t3_k1", "Rain & wind\n\nBring a coat"),
    "reddit removed submission": (submission("[deleted]"), "t3_k1", "Rain & wind"),
    "reddit wrapped": ({"kind": "t1", "data": comment()}, "t1_k1", RAIN),
}


@pytest.mark.parametrize("case", POSTS)
def test_text_and_id_are_as_the_platform_means_them(case):
    record, post_id, text = POSTS[case]

    assert [(post.id, post.text) for post in decode(case.split()[0], record)] == [(post_id, text)]


NOON = 1_798_891_200


@pytest.mark.parametrize(
    ("layout", "record"),
    [
        ("bluesky", bluesky() | {"time_us": NOON * 10**6}),
        ("mastodon", status(created_at="2027-01-02T13:00:00.000+01:00")),
        ("mastodon", status(created_at="2020-01-01T00:00:00Z", edited_at="2027-01-02T12:00:00Z")),
        ("twitter", tweet_v1(created_at="Sat Jan 02 12:00:00 +0000 2027")),
        ("twitter", {"data": [tweet_v2(created_at="2027-01-02T12:00:00.000Z")]}),
        ("reddit", comment() | {"created_utc": str(NOON)}),
        ("reddit", submission() | {"created_utc": float(NOON)}),
    ],
)
def test_a_post_has_its_platforms_time(layout, record):
    assert [epoch_seconds(post.time) for post in decode(layout, record)] == [NOON]


@pytest.mark.parametrize("value", [None, True, 0, 10**400, "nan", "", "soon", "0001-01-01", [1]])
def test_what_is_no_time_reads_as_none(value):
    assert epoch_seconds(value) is None


@pytest.mark.parametrize(
    ("layout", "record"),
    [
        ("bluesky", bluesky("delete")),
        ("bluesky", bluesky(collection="app.bsky.feed.like")),
        ("bluesky", {"did": "did:plc:abc", "kind": "identity", "identity": {}}),
        ("mastodon", {"event": "delete", "payload": "11"}),
        ("mastodon", {"event": "filters_changed", "stream": ["user"]}),
        ("twitter", {"delete": {"status": {"id_str": "1"}}}),
        ("twitter", {"limit": {"track": 3}}),
        ("twitter", {"id": "1", "action": "delete", "reason": "deactivated"}),
        ("twitter", {"data": {"delete": {"tweet": {"id": "1"}}}}),
        ("twitter", {"meta": {"result_count": 0}}),
        ("reddit", {"kind": "more", "data": {"children": ["k2"]}}),
    ],
)
def test_what_is_no_post_is_ignored(layout, record):
    assert decode(layout, record) == []


@pytest.mark.parametrize(
    ("layout", "record"),
    [
        ("bluesky", bluesky(text=None)),
        ("mastodon", status(None)),
        ("mastodon", {"event": "update", "payload": "{}"}),
        ("twitter", {"data": [tweet_v2(), tweet_v2(["a list"])]}),
        ("reddit", comment(None)),
    ],
)
def test_a_post_without_its_text_is_refused_and_not_ignored(layout, record):
    with pytest.raises(UnreadableRecord) as caught:
        decode(layout, record)

    assert caught.value.kind == Fault.NO_TEXT


@pytest.mark.parametrize(
    ("layout", "page"),
    [
        ("twitter", {"data": [tweet_v2("a"), tweet_v2("b")], "includes": {"tweets": [tweet_v2()]}}),
        ("twitter", {"statuses": [tweet_v1("a"), tweet_v1("b")]}),
        ("mastodon", [status("a"), status("b")]),
        ("reddit", {"kind": "Listing", "data": {"children": [comment("a"), comment("b")]}}),
    ],
)
def test_a_page_gives_each_of_its_posts(layout, page):
    assert [post.text for post in decode(layout, page)] == ["a", "b"]


@pytest.mark.parametrize(
    "page",
    [
        {"data": [tweet_v2()] * (limits.MAX_POSTS + 1)},
        {
            "data": [tweet_v2(referenced_tweets=[RETWEET])] * 100,
            "includes": {"tweets": [tweet_v2("a" * 100_000, id="20")]},
        },
    ],
)
def test_a_page_cannot_multiply_its_size(page):
    with pytest.raises(UnreadableRecord, match="the page has over"):
        decode("twitter", page)


def test_field_options_look_in_the_post_and_then_in_its_record():
    page = {"data": [tweet_v2(alt="x"), tweet_v2(alt="y", author_id="6")], "rule": {"tag": "t"}}

    posts = decode(
        "twitter", page, text_field="alt", id_field="author_id", keep_fields=["alt", "rule.tag"]
    )

    assert posts == [
        Post("5", "x", {"alt": "x", "rule.tag": "t"}),
        Post("6", "y", {"alt": "y", "rule.tag": "t"}),
    ]


RECORDS = {
    "bluesky": bluesky(),
    "mastodon": status(),
    "twitter": {"data": tweet_v2()},
    "reddit": comment(),
    "plain": {"id": "p", "text": RAIN},
}


@pytest.mark.parametrize(
    ("right", "wrong"),
    # A plain post is also a valid tweet.
    [(a, b) for a in RECORDS for b in RECORDS if a != b and (a, b) != ("plain", "twitter")],
)
def test_the_wrong_layout_names_the_fields_and_the_right_one(right, wrong):
    with pytest.raises(UnreadableRecord) as caught:
        decode(wrong, RECORDS[right])

    reason = str(caught.value)
    assert f"(fields found: {', '.join(RECORDS[right])})" in reason
    assert reason.endswith(f"use --layout {right}")
    assert RAIN not in reason


@pytest.mark.parametrize(
    "tweet",
    [
        tweet_v1("Rain…", extended_tweet={"full_text": RAIN}),
        tweet_v1("RT @w: R…", retweeted_status={"text": RAIN}),
        tweet_v2("Rain…", note_tweet={"text": RAIN}),
        tweet_v2("RT @w: R…", referenced_tweets=[RETWEET | {"text": RAIN}]),
    ],
)
def test_the_plain_layout_never_scores_just_the_start_of_a_tweet_unasked(tweet):
    with pytest.raises(UnreadableRecord, match="use --layout twitter"):
        decode("plain", tweet)
    assert decode("plain", tweet, text_field="text")[0].text == tweet["text"]
    whole = tweet_v2("a &amp; b", referenced_tweets=[{"type": "replied_to", "id": "20"}])
    assert decode("plain", whole)[0].text == "a &amp; b"
