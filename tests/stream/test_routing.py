import hashlib
import json
from itertools import chain

import pytest

from misinfo_model.records import Layout, LayoutName, UnreadableRecord
from misinfo_stream.pipeline import dead_letters
from misinfo_stream.pipeline.feed import judge
from misinfo_stream.pipeline.record import KafkaSource, Record
from misinfo_stream.pipeline.routing import PART_BYTES, Topics, route
from tests.system.stand_in import StandIn

SOURCE = KafkaSource("posts", 2, 1041, 1798884000123)


def routed(value, key=None, scored=None, layout=None):
    [outcomes] = judge([Record(value, key, SOURCE)], StandIn(), layout or Layout())
    [part] = route(outcomes, Topics("flagged", "dead", scored))
    return part


def test_a_flagged_verdict_has_the_documented_shape_and_its_id_as_key():
    [message] = routed(b'{"id": "p-1041", "text": "[flag]"}')["flagged"]
    assert message.key == b"p-1041"
    assert json.loads(message.value) == {
        "id": "p-1041",
        "flagged": True,
        "flags": ["misinformation"],
        "scores": {"misinformation": 0.9},
        "labels": {"misinformation": "fake"},
        "models": {"misinformation": "stand-in"},
        "language": "en",
        "truncated": False,
        "source": {"topic": "posts", "partition": 2, "offset": 1041, "timestamp": 1798884000123},
    }


def test_an_unflagged_verdict_goes_only_to_a_scored_topic():
    assert routed(b'{"text": "fine"}') == {}
    assert list(routed(b'{"text": "fine"}', scored="scored")) == ["scored"]
    assert list(routed(b'{"text": "[flag]"}', scored="scored")) == ["flagged", "scored"]


def test_a_verdict_says_why_it_was_skipped_and_holds_the_kept_fields():
    layout = Layout(keep_fields=("user.name",))
    [message] = routed(b'{"text": "", "user": {"name": "a"}}', None, "scored", layout)["scored"]
    verdict = json.loads(message.value)
    assert (verdict["skipped"], verdict["kept"]) == ("empty", {"user.name": "a"})


def test_a_page_whose_verdicts_dwarf_it_is_routed_in_parts():
    tweets = [{"id": str(n), "text": "hi"} for n in range(200)]
    page = json.dumps({"data": tweets, "includes": {"users": "x" * 100_000}, "meta": {}}).encode()
    layout = Layout(LayoutName.TWITTER, keep_fields=["includes.users"])
    outcomes = list(chain(*judge([Record(page, None, SOURCE)], StandIn(), layout)))
    parts = [part.get("s", []) for part in route(outcomes, Topics("f", "d", "s"))]
    assert [message.key.decode() for part in parts for message in part] == [t["id"] for t in tweets]
    assert max(sum(len(m.value) for m in part) for part in parts) < 1.1 * PART_BYTES


def test_a_dead_letter_gives_its_record_back():
    [letter] = routed(b"\xff\x00 not json", b"\xfekey")["dead"]
    record = dead_letters.original(letter.key, letter.value, letter.headers)
    assert record == Record(b"\xff\x00 not json", b"\xfekey", SOURCE)


def test_an_abridged_letter_holds_the_start_the_hash_and_the_source():
    value = b"x" * 100_000
    [whole] = routed(value, b"k" * 100_000)["dead"]
    letter = dead_letters.abridge(whole)
    headers = dict(letter.headers)
    assert (letter.key, letter.value) == (b"k" * 1024, value[:1024])
    assert headers[dead_letters.SHA256].decode() == hashlib.sha256(value).hexdigest()
    assert headers[dead_letters.SIZE] == b"100000"
    assert json.loads(headers[dead_letters.SOURCE])["offset"] == 1041
    assert dead_letters.abridge(letter) == letter
    with pytest.raises(UnreadableRecord, match="only the start"):
        dead_letters.original(letter.key, letter.value, letter.headers)


def test_a_letter_with_nothing_to_cut_is_not_marked_as_abridged():
    [letter] = routed(b"x" * 1024, b"k" * 1024)["dead"]
    assert dead_letters.abridge(letter) == letter


def test_a_verdict_is_never_abridged():
    [verdict] = routed(b'{"text": "[flag]"}')["flagged"]
    assert dead_letters.abridge(verdict) == verdict


@pytest.mark.parametrize("source", [None, b"", b"[1]", b'{"topic": "\xff"}'])
def test_a_stranger_in_the_dead_topic_is_no_record(source):
    with pytest.raises(UnreadableRecord, match="header"):
        dead_letters.original(None, b"{}", [(dead_letters.SOURCE, source)])
