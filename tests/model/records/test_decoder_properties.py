import json

import msgspec
from hypothesis import given, settings
from hypothesis import strategies as st

from misinfo_model.records import Fault, Layout, LayoutName, UnreadableRecord, limits
from tests.model.records.samples import bluesky, comment, status, submission, tweet_v1, tweet_v2

seeded = settings(derandomize=True, deadline=None, max_examples=200, database=None)

LAYOUTS = [
    Layout(name, **options)
    for name in LayoutName
    for options in (
        {},
        {"keep_fields": ["id", "text", "data", "commit.record", "0.content"]},
        {"text_field": "data.text", "id_field": "account.acct"},
    )
]
SAMPLES = [
    {"id": "p", "title": "T", "text": "B"},
    bluesky(),
    status(reblog=status()),
    [status()],
    {"event": "update", "payload": json.dumps(status())},
    tweet_v1(retweeted_status=tweet_v1(extended_tweet={"full_text": "Long"})),
    {
        "data": [tweet_v2(referenced_tweets=[{"type": "retweeted", "id": "21"}])],
        "includes": {"tweets": [tweet_v2()]},
    },
    {"kind": "Listing", "data": {"children": [{"kind": "t3", "data": submission()}, comment()]}},
]

texts = st.text(st.characters() | st.sampled_from('\ud83d\ude00\0"\\[]{}<>&#;'), max_size=12)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=5,
)


def with_one_value_replaced(data, node):
    if not isinstance(node, dict | list) or data.draw(st.integers(0, 7)) == 7:
        return data.draw(values)
    key = data.draw(st.sampled_from(list(node) if isinstance(node, dict) else range(len(node))))
    copy = node.copy()
    copy[key] = with_one_value_replaced(data, node[key])
    return copy


def assert_posts_or_a_clean_refusal(value):
    for layout in LAYOUTS:
        try:
            posts = layout.decode(value)
        except UnreadableRecord as error:
            assert error.kind in Fault
            assert error.reason.isascii() and error.reason.isprintable()
            assert len(error.reason) < 600
        else:
            for post in msgspec.json.decode(msgspec.json.encode(posts)):
                assert isinstance(post["text"], str)
                assert post["id"] is None or 0 < len(post["id"]) <= limits.MAX_ID_CHARS


@seeded
@given(st.sampled_from(SAMPLES), st.integers(0, 300), st.integers(0, 5), st.binary(max_size=5))
def test_damaged_bytes_give_posts_or_a_clean_refusal(sample, start, length, patch):
    value = json.dumps(sample).encode()
    start %= len(value)

    assert_posts_or_a_clean_refusal(value[:start] + patch + value[start + length :])
    assert_posts_or_a_clean_refusal(value[:start])
    assert_posts_or_a_clean_refusal(patch)


@settings(seeded, max_examples=500)
@given(st.sampled_from(SAMPLES), st.data())
def test_any_value_in_any_field_gives_posts_or_a_clean_refusal(sample, data):
    assert_posts_or_a_clean_refusal(json.dumps(with_one_value_replaced(data, sample)).encode())


@seeded
@given(st.text(), st.integers(), st.booleans())
def test_any_text_and_integer_id_come_out_unchanged(text, number, escaped):
    value = json.dumps({"id": number, "text": text}, ensure_ascii=escaped).encode()

    [post] = Layout().decode(value)

    assert (post.id, post.text) == (str(number), text)


@seeded
@given(texts, st.integers(limits.MAX_DEPTH - 2, limits.MAX_DEPTH + 2))
def test_only_real_nesting_counts_towards_the_limit(text, depth):
    inner = text
    for _ in range(depth - 1):
        inner = [text, inner]

    try:
        Layout().decode(json.dumps({"text": text, "x": inner}).encode())
    except UnreadableRecord as error:
        assert (error.kind, depth > limits.MAX_DEPTH) == (Fault.TOO_DEEP, True)
    else:
        assert depth <= limits.MAX_DEPTH


def test_a_record_of_many_fields_gets_a_short_reason():
    record = {f"field_{n}": {f"inner_{m}": 1 for m in range(50)} for n in range(500)}

    assert_posts_or_a_clean_refusal(json.dumps(record).encode())
