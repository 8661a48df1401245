import json

import msgspec
import pytest

from misinfo_model.errors import InputError
from misinfo_model.records import Fault, Layout, LayoutName, Post, UnreadableRecord, limits


def decode(record, **options):
    value = record if isinstance(record, bytes) else json.dumps(record).encode()
    return Layout(**options).decode(value)


def refusal(record, **options):
    with pytest.raises(UnreadableRecord) as caught:
        decode(record, **options)
    return caught.value


def nested(depth, text="hi"):
    return b'{"text":%s,"x":%s%s}' % (json.dumps(text).encode(), b"[" * depth, b"]" * depth)


@pytest.mark.parametrize(
    ("record", "text"),
    [
        ({"text": "Body"}, "Body"),
        ({"title": "Title", "text": "Body"}, "Title\n\nBody"),
        ({"title": "Title", "text": ""}, "Title"),
        ({"title": " ", "text": "Body"}, "Body"),
        ({"title": None, "text": ""}, ""),
    ],
)
def test_title_is_read_before_the_text(record, text):
    assert decode(record) == [Post(None, text)]


@pytest.mark.parametrize(
    ("written", "read"),
    [
        (b'"p-1"', "p-1"),
        (b"0", "0"),
        (b"7.0", "7"),
        (b"9007199254740993", "9007199254740993"),
        (b"123456789012345678901234567890", "123456789012345678901234567890"),
        (b"null", None),
        (b'""', None),
    ],
)
@pytest.mark.parametrize("text", [b'"hi"', b'"cut \\ud83d"'])
def test_ids_stay_exact(written, read, text):
    assert decode(b'{"id":%s,"text":%s}' % (written, text))[0].id == read


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (rb'{"text":"cut \ud83d"}', "cut \ufffd"),
        (rb'{"text":"\ude00 \ud83d\ude00 \ud83dx"}', "\ufffd 😀 \ufffdx"),
        (rb'{"text":"fine","bio":"\ud83d"}', "fine"),
        (rb'{"text":"a\u0000b"}', "a\0b"),
        (b'{"text":"fine","score":NaN,"far":1e999}', "fine"),
        (b'\xef\xbb\xbf{"text":"fine"}', "fine"),
    ],
)
def test_what_real_producers_write_is_scored(value, text):
    assert decode(value) == [Post(None, text)]


@pytest.mark.parametrize(
    ("value", "kind"),
    [
        (b"", Fault.NOT_JSON),
        (b'{"text":"secret', Fault.NOT_JSON),
        (b'{"text":"secret\x00"}', Fault.NOT_JSON),
        (b'{"text":"secret \xff"}', Fault.NOT_UTF8),
        (b'{"text":null}', Fault.NO_TEXT),
        (b'{"text":["secret"]}', Fault.NO_TEXT),
        (b'{"text":12}', Fault.NO_TEXT),
        (b'"secret"', Fault.NO_TEXT),
        (b'{"my secret post":1,"note":"secret"}', Fault.NO_TEXT),
        (b'{"text":"secret","id":["secret"]}', Fault.BAD_ID),
        (b'{"text":"secret","id":true}', Fault.BAD_ID),
        pytest.param(b'{"text":"secret","id":%s}' % (b"9" * 5000), Fault.TOO_LARGE, id="digits"),
        pytest.param(b"[" * 1_000_000, Fault.TOO_DEEP, id="brackets"),
    ],
)
def test_a_bad_record_is_refused_by_kind_without_its_text(value, kind):
    error = refusal(value)

    assert error.kind == kind
    assert "secret" not in f"{error!r} {error.__context__!r} {error.__cause__!r}"


@pytest.mark.parametrize(
    ("record", "limit", "kind"),
    [
        (lambda n: b'{"text":"hi"}'.ljust(n), limits.MAX_RECORD_BYTES, Fault.TOO_LARGE),
        (lambda n: {"text": "a" * n}, limits.MAX_TEXT_CHARS, Fault.TOO_LARGE),
        (lambda n: {"text": "hi", "id": "a" * n}, limits.MAX_ID_CHARS, Fault.BAD_ID),
        (lambda n: {"text": "hi", "x": [[]] * (n - 2)}, limits.MAX_CONTAINERS, Fault.TOO_LARGE),
        (lambda n: nested(n - 1), limits.MAX_DEPTH, Fault.TOO_DEEP),
        (lambda n: nested(n - 1, text='\\"]]]]\\'), limits.MAX_DEPTH, Fault.TOO_DEEP),
    ],
)
def test_each_limit_is_exact(record, limit, kind):
    assert len(decode(record(limit))) == 1
    assert refusal(record(limit + 1)).kind == kind


@pytest.mark.parametrize("piece", ["a", "😀", "\u0301", '"[{'])
def test_a_megabyte_of_one_thing_is_a_post(piece):
    text = piece * (1_000_000 // len(piece.encode()))

    assert decode({"text": text}) == [Post(None, text)]


def test_field_options_follow_paths():
    record = {"post": {"title": "T", "body": "B"}, "keys": [4, 5], "a.b": True, "title": "Other"}

    assert decode(
        record, text_field="post.body", id_field="keys.1", keep_fields=["a.b", "keys", "no.such"]
    ) == [Post("5", "T\n\nB", {"a.b": True, "keys": [4, 5], "no.such": None})]


def test_large_kept_fields_are_cut_and_the_post_is_still_scored():
    record = {"text": "\0" * 500_000, "list": list(range(100_000)), "user": "u1"}

    [post] = decode(record, keep_fields=["text", "list", "user"])

    assert post.text == record["text"]
    assert post.kept["user"] == "u1"
    assert post.kept["list"].startswith("[0,1,2") and post.kept["list"].endswith("…")
    assert len(msgspec.json.encode(post.kept)) < limits.MAX_KEPT_BYTES


def test_a_missing_text_names_the_fields_and_the_option():
    assert str(refusal({"id": 1, "item": {"body": "secret"}})) == (
        "the field `text` is missing or null (fields found: id, item): use --text-field item.body"
    )


@pytest.mark.parametrize("name", LayoutName)
def test_a_refusal_shows_no_nested_key(name):
    record = {"text": None, "mentions": {"@m4rk3r": 1, "@body": "a"}, "words": {"m4rk3r": 1}}

    reason = str(refusal(record, name=name))

    assert "(fields found: text, mentions, words)" in reason
    assert "m4rk3r" not in reason and "@" not in reason


def test_an_empty_field_option_is_bad_usage():
    with pytest.raises(InputError, match="empty"):
        Layout(text_field="")
