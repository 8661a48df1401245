"""Near-copies among other posts."""

import random

import numpy as np

from misinfo_model.text.identity import fingerprints, text_hashes
from misinfo_model.text.reading import Reading
from misinfo_report.campaigns import Campaigns
from misinfo_report.terminal import report_lines
from tests.backbones import EXAMPLE
from tests.model.text.tricks import TRICKS
from tests.report.streams import START, Stream, report_of

CLAIM = "They are putting something in the tap water tonight, so tell your family to fill bottles"
OTHER = "The bridge on the ring road will close for good next month, and the council keeps quiet"
VOCABULARY = sorted({word for row in EXAMPLE for word in row["text"].split()})


def chatter(n):
    return " ".join(random.Random(n).sample(VOCABULARY, 12))


def variant(text, n):
    words = text.split()
    words[n % len(words)] = VOCABULARY[n % len(VOCABULARY)]
    return list(TRICKS.values())[n % len(TRICKS)](f"@user{n} {' '.join(words)} https://t.co/{n}")


def grouped(texts, capacity=1024, batch=100):
    campaigns = Campaigns(capacity)
    for first in range(0, len(texts), batch):
        part = texts[first : first + batch]
        campaigns.add(part, part, np.full(len(part), -1), np.zeros(len(part), bool))
    return campaigns.largest()


def test_the_report_gives_each_campaigns_size_flags_and_time_span():
    planted = {n: variant(OTHER, n) for n in range(7, 500, 50)}
    planted |= {100: CLAIM} | {n: variant(CLAIM, n) for n in range(110, 401, 10)}
    stream = Stream.of(600)
    report = report_of(stream.survey(text=lambda n: planted.get(n) or chatter(n)))
    claim, other = report.copies.campaigns
    assert (claim.posts, claim.flags) == (31, stream.flagged[100:401:10].sum())
    assert (claim.first, claim.last) == (START + 100 * 60_000, START + 400 * 60_000)
    assert claim.text == CLAIM
    assert claim.fingerprint == text_hashes([CLAIM]).astype(">i8").tobytes().hex()
    assert other.posts >= 8  # of ten, each two words from the first, which is near the limit
    summary = "\n".join(report_lines(report))
    assert "31 posts" in summary and "5.0 hours" in summary and "tap water" not in summary


def test_campaigns_outlast_many_more_posts_than_the_tables_hold():
    early = [CLAIM] * 5
    slow = [OTHER if n % 100 == 0 else chatter(n) for n in range(5000)]
    found = grouped(early + slow, capacity=256)
    assert [(c.text, c.posts, c.first) for c in found.campaigns] == [
        (OTHER, 50, None),
        (CLAIM, 5, None),
    ]
    assert found.posts == 49 + 4


def test_a_late_campaign_displaces_ten_smaller_ones():
    texts = [chatter(n) for n in range(30)] * 4 + [CLAIM] * 9
    found = grouped(texts, batch=2).campaigns
    assert [c.posts for c in found] == [9, *[4] * 9]
    assert found[0].text == CLAIM


def test_short_replies_blanks_and_different_links_are_no_campaign():
    links = [f"https://video.example/a/long/path/watch?v={n}" for n in range(20)]
    assert grouped(["", " ", "Thank you!", "@someone"] * 20 + links).campaigns == []
    (spam,) = grouped([f"@user{n} {links[0]}" for n in range(20)]).campaigns
    assert spam.posts == 20


def test_a_long_posts_campaign_has_the_fingerprint_of_its_verdict():
    text = f"{CLAIM}. " * 400
    (campaign,) = grouped([text] * 3).campaigns
    assert bytes.fromhex(campaign.fingerprint) == bytes(
        fingerprints(Reading.of([text]).folded).astype(">i8")
    )
