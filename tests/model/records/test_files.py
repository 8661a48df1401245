import csv
import gzip
import io
import json
import os
import tracemalloc
from compression import zstd
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest

from misinfo_model.errors import InputError
from misinfo_model.records import (
    Columns,
    Fault,
    Layout,
    LayoutName,
    Post,
    Record,
    limits,
    read_labelled,
    read_records,
)
from tests.model.records.samples import bluesky

ROWS = [
    {"id": "1241025578527903751", "text": 'She said "no", twice;\tthen left', "label": "fake"},
    {"id": "007", "text": "NA", "label": "real"},
    {"id": "3", "text": "null", "label": "real"},
    {"id": "4", "text": "Café 😀\n\nSecond paragraph\u2028 [1] {2}", "label": "fake"},
]
POSTS = [Post(row["id"], row["text"]) for row in ROWS]


def delimited(rows, separator=","):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([rows[0], *(row.values() for row in rows)])
    return text.getvalue().encode()


def json_lines(rows):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows).encode()


def parquet(rows):
    file = io.BytesIO()
    pyarrow.parquet.write_table(
        pyarrow.table(rows) if isinstance(rows, dict) else pyarrow.Table.from_pylist(rows), file
    )
    return file.getvalue()


def workbook(*sheets):
    book, file = openpyxl.Workbook(write_only=True), io.BytesIO()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


WRITERS = {
    "jsonl": json_lines,
    "json": lambda rows: json.dumps(rows).encode(),
    "indented.json": lambda rows: json.dumps(rows, indent=2).encode(),
    "objects.json": lambda rows: "\n".join(json.dumps(row, indent=2) for row in rows).encode(),
    "csv": delimited,
    "tsv": lambda rows: delimited(rows, "\t"),
    "parquet": parquet,
    "xlsx": lambda rows: workbook([list(rows[0]), *(list(row.values()) for row in rows)]),
}
COMPRESSORS = {"": bytes, ".gz": gzip.compress, ".zst": zstd.compress}


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        (tmp_path / name).write_bytes(content)
        return tmp_path / name

    return write


def posts(source, **options):
    layout = Layout(**options)
    return [post for record in read_records(source, layout) for post in layout.decode(record.value)]


@pytest.mark.parametrize("compression", COMPRESSORS)
@pytest.mark.parametrize("kind", WRITERS)
def test_every_format_gives_scoring_and_training_the_same_posts(write, kind, compression):
    content = COMPRESSORS[compression](WRITERS[kind](ROWS))
    path = write(f"posts.{kind}{compression}", content)

    assert posts(path) == POSTS
    assert posts(io.BytesIO(content)) == POSTS
    assert [(row.id, row.text, row.label) for row in read_labelled(path).rows] == [
        tuple(row.values()) for row in ROWS
    ]


@pytest.mark.parametrize("kind", ["csv", "parquet", "xlsx"])
def test_scoring_finds_a_tables_columns_as_training_does(write, kind):
    row = {"Tweet ID": "1", "Title": "T", "Tweet": "B", "User Name": "u", "Other": "O"}
    path = write(f"posts.{kind}", WRITERS[kind]([row]))

    assert posts(path, keep_fields=["user_name"]) == [Post("1", "T\n\nB", {"user_name": "u"})]
    assert posts(path, text_field="other", id_field="4") == [Post("u", "T\n\nO")]
    with pytest.raises(InputError, match=r"no column 'body' .*3 Tweet.*--text-field"):
        posts(path, text_field="body")


@pytest.mark.parametrize(
    ("header", "line"), [(b"", b'{"id":"1","text":"hi"}\n'), (b"id,text\n", b"1,hi\n")]
)
def test_a_line_on_standard_input_is_handed_on_before_the_next_arrives(monkeypatch, header, line):
    reading, writing = os.pipe()
    with (
        os.fdopen(reading) as stdin,
        ThreadPoolExecutor() as pool,
        os.fdopen(writing, "wb", 0) as pipe,
    ):
        monkeypatch.setattr("sys.stdin", stdin)
        records = read_records(Path("-"))
        pipe.write(header)
        for _ in range(2):
            pipe.write(line)
            record = pool.submit(next, records).result(timeout=30)
            assert Layout().decode(record.value) == [Post("1", "hi")]


def test_a_bad_line_costs_only_itself():
    huge = b"x" * (2 * limits.MAX_RECORD_BYTES + 9)
    content = b'oops\n\n{"text":"a"}\r\n\xff\n' + huge + b'\n{"text":"b"}'

    *start, too_large, last = read_records(io.BytesIO(content))

    assert start == [Record(1, b"oops"), Record(3, b'{"text":"a"}'), Record(4, b"\xff")]
    assert (too_large.line, too_large.kind) == (5, Fault.TOO_LARGE)
    assert last == Record(6, b'{"text":"b"}')


def test_an_arrays_items_keep_their_bytes_and_lines():
    content = b'[\n {"id": 1e400,\n  "text": "\\ud83d \xff ]"},\n null,\n]\n'

    assert list(read_records(io.BytesIO(content))) == [
        Record(2, b'{"id": 1e400,\n  "text": "\\ud83d \xff ]"}'),
        Record(4, b"null"),
    ]


def test_an_array_on_one_line_may_be_larger_than_any_record(write):
    rows = [{"text": f"{n} " + "a" * 100_000} for n in range(100)]

    read = posts(write("posts.json", json.dumps(rows).encode()))

    assert [post.text for post in read] == [row["text"] for row in rows]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.json", b'[\n{"text":"a"},\n{"text":"b},\n{"text":"c"}]', "line 3: .*not valid JSON"),
        ("a.json", b'[\n{"text":"a"},\n', "ends inside its JSON array"),
        ("a.jsonl.gz", gzip.compress(json_lines(ROWS), mtime=0)[:-12], "cut off or damaged"),
        ("a.jsonl.zst", zstd.compress(json_lines(ROWS))[:-12], "cut off or damaged"),
        ("a.parquet", parquet(ROWS)[:-12], "no valid Parquet"),
        ("a.xlsx", workbook([["text"]])[:-40], "no readable workbook"),
        ("a.xlsx", workbook([["text"], ["a"]], [["text"], ["b"]]), "several sheets"),
        ("a.csv", "text\nhi\n".encode("utf-16"), "not UTF-8"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_read_to_its_end_says_why(write, name, content, message):
    with pytest.raises(InputError, match=message):
        posts(write(name, content))


@pytest.mark.parametrize(("name", "message"), [("absent.csv", "No such file"), ("", "directory")])
def test_a_wrong_path_says_why(tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        posts(tmp_path / name)


def test_zstd_with_a_long_window_is_read(write):
    packer = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: 29})

    assert posts(write("RC.zst", packer.compress(json_lines(ROWS)) + packer.flush())) == POSTS


def test_parquet_keeps_nested_columns_and_odd_types(write):
    columns = {
        "id": pyarrow.array([2**63 + 1], pyarrow.uint64()),
        "post": [{"body": "B"}],
        "raw": [b"bytes"],
        "at": pyarrow.array([1], pyarrow.timestamp("ns")),
    }
    path = write("posts.parquet", parquet(columns))

    assert posts(path, text_field="post.body", keep_fields=["raw", "at"]) == [
        Post(str(2**63 + 1), "B", {"raw": "bytes", "at": "1970-01-01 00:00:00.000000001"})
    ]


def test_a_platforms_records_are_read_from_parquet(write):
    path = write("events.parquet", parquet([bluesky(), bluesky("delete")]))

    assert [post.text for post in posts(path, name=LayoutName.BLUESKY)] == ["Rain at noon"]


def test_a_workbooks_posts_are_found_past_notes_and_titles(write):
    rows = [["My export"], [], [None, "text", "label"], [None, 1984, True], [None, "a_x000D_b", 0]]
    path = write("posts.xlsx", workbook([["Read me first"]], [*rows, [None, "c", "#N/A"]]))

    file = read_labelled(path)

    assert [(row.line, row.text, row.label) for row in file.rows] == [
        (4, "1984", "true"),
        (5, "a\rb", "0"),
    ]
    assert file.left_out == {"no label": 1}


def test_a_workbook_may_have_no_header(write):
    path = write("posts.xlsx", workbook([["fake", "a"], ["real", "b"]]))

    assert [row.text for row in read_labelled(path, Columns("2", label="1")).rows] == ["a", "b"]


@pytest.mark.parametrize("kind", ["jsonl", "indented.json", "csv"])
def test_a_longer_file_holds_no_more_in_memory(write, kind):
    def peak(count):
        path = write(f"posts.{kind}", WRITERS[kind]([{"id": 1, "text": "word " * 100}] * count))
        tracemalloc.start()
        try:
            assert sum(1 for _ in read_records(path)) == count
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(10_000) < 1.5 * peak(1000)
