import gzip
import io
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from misinfo_model.errors import InputError
from misinfo_model.records.formats.opening import opened_bytes
from misinfo_model.whole_file import whole_file
from misinfo_stream.archive.file import VERSION, Archived, is_archive, read_archive, write_archive
from misinfo_stream.pipeline.record import KafkaSource

# Never write these again: each stands for the archives that users have stored.
STORED = Path(__file__).with_name("archives")
RECORDS = [
    Archived(KafkaSource("posts", 0, 7, 1798884000123), b"p-1", '{"text":"Café\\n"}'.encode(), []),
    Archived(
        KafkaSource("posts", 2, 0, -1), None, b"\0\0\0\0\1\xff", [("a", b"\xfe"), ("a", None)]
    ),
    Archived(KafkaSource("posts", 1, 2**40, 1798884000999), b"", None, [("b", b"")]),
]


def written(records):
    write_archive(stream := io.BytesIO(), "posts", records)
    return stream.getvalue()


@pytest.fixture
def lines():
    with opened_bytes(io.BytesIO(written(RECORDS))) as stream:
        return list(stream)


@pytest.mark.parametrize("version", range(1, VERSION + 1))
def test_every_version_that_was_ever_written_opens(version):
    assert list(read_archive(STORED / f"version-{version}.zst")) == RECORDS


def test_bytes_come_back_exactly(tmp_path):
    content = st.none() | st.binary() | st.text().map(str.encode)

    @settings(derandomize=True, max_examples=50, deadline=None)
    @given(st.lists(st.tuples(content, content, st.lists(st.tuples(st.text(), content)))))
    def check(parts):
        records = [Archived(RECORDS[0].source, *part) for part in parts]
        (tmp_path / "a").write_bytes(written(records))
        assert list(read_archive(tmp_path / "a")) == records

    check()


def test_it_may_be_unpacked_or_packed_again(tmp_path, lines):
    for content in (b"".join(lines), gzip.compress(b"".join(lines))):
        (tmp_path / "a").write_bytes(content)
        assert is_archive(tmp_path / "a")
        assert list(read_archive(tmp_path / "a")) == RECORDS


def test_no_part_of_an_archive_passes_for_the_whole(tmp_path, lines):
    packed, plain = written(RECORDS), b"".join(lines)
    cut = [whole[:size] for whole in (packed, plain.rstrip()) for size in range(len(whole))]
    flipped = packed[:-20] + bytes([packed[-20] ^ 1]) + packed[-19:]
    for content in (*cut, flipped, b"".join(lines[:1] + lines[2:]), plain * 2):
        (tmp_path / "a").write_bytes(content)
        with pytest.raises(InputError, match="cut off or damaged"):
            list(read_archive(tmp_path / "a"))


def test_a_later_version_asks_for_an_upgrade(tmp_path):
    (tmp_path / "a").write_text(f'{{"misinfo_archive":{VERSION + 1}}}\n')
    with pytest.raises(InputError, match="upgrade misinfo"):
        list(read_archive(tmp_path / "a"))


def test_a_write_that_fails_leaves_what_was_there(tmp_path):
    (tmp_path / "a").write_text("old")
    with pytest.raises(KeyboardInterrupt), whole_file(tmp_path / "a", overwrite=True) as stream:
        stream.write(b"new")
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_file_that_appears_meanwhile_is_not_replaced(tmp_path):
    with pytest.raises(InputError, match="--overwrite"), whole_file(tmp_path / "a", False):
        (tmp_path / "a").write_text("theirs")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["theirs"]
