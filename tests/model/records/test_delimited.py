import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from misinfo_model.errors import InputError
from misinfo_model.records import Columns, Fault, Layout, Record, read_labelled, read_records

CLEAN = 'id,text,label\n1,"Rain, then sun",real\n2,Moon is cheese,fake\n'
ROWS = [("1", "Rain, then sun", "real"), ("2", "Moon is cheese", "fake")]
seeded = settings(derandomize=True, deadline=None, max_examples=300, database=None)


@pytest.fixture
def read(tmp_path):
    def read(content, **columns):
        path = tmp_path / "posts.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_labelled(path, Columns(**columns))

    return read


SAVED = {
    "semicolons": "id;text;label\n1;Rain, then sun;real\n2;Moon is cheese;fake\n",
    "tabs": "id\ttext\tlabel\n1\tRain, then sun\treal\n2\tMoon is cheese\tfake\n",
    "bars": "id|text|label\n1|Rain, then sun|real\n2|Moon is cheese|fake",
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "title": "Tweet\nExported by,the team\n\n" + CLEAN,
    "sep line": "sep=,\n" + CLEAN,
    "empty rows": CLEAN.replace("real\n", "real\n\n,,\n  \n") + "\n",
    "header again": CLEAN.replace("real\n", "real\nid,text,label\n"),
    "header case": CLEAN.replace("id,text,label", "ID,Text ,LABEL"),
    "label case": CLEAN.replace("real", " Real").replace("fake", "FAKE\u200b "),
    "spaces": 'id, text, label\n1, "Rain, then sun", real\n2, Moon is cheese, fake\n',
    "spaced names": '"id", "text", "label"\n1, "Rain, then sun", real\n2,Moon is cheese,fake',
    "separator ends rows": CLEAN.replace("real", "real,").replace("fake", "fake,"),
    "separator ends header": CLEAN.replace("label", "label,"),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_file_reads_the_same_however_it_was_saved(read, way):
    file = read(SAVED[way])

    assert [(row.id, row.text, row.label) for row in file.rows] == ROWS
    assert (file.left_out, file.unreadable) == ({}, [])


def test_a_cell_may_hold_a_whole_article(read):
    article = 'A paragraph, with "quotes".\n\n' * 20_000

    file = read('text,label\n"{}",real\nNext,fake\n'.format(article.replace('"', '""')))

    assert [(row.line, row.text) for row in file.rows] == [(2, article), (40_003, "Next")]


@pytest.mark.parametrize(
    "rest",
    ["", '5,"Quoted, and fine",real\n', '5,He said "so" today,real\n'],
    ids=["none", "quoted cell", "inner quotes"],
)
def test_an_open_quote_costs_only_its_own_row(read, rest):
    file = read(CLEAN + '3,"Never closed,fake\n4,Kept,real\n' + rest)

    assert [row.id for row in file.rows] == ["1", "2", "4", "5"][: 4 if rest else 3]
    assert [(line.line, line.kind) for line in file.unreadable] == [(4, Fault.BAD_ROW)]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN + '3,"Opens, here,fake\n4,Between,real\n5,A nail of 6",real\n',
        'id,text,label\nxq,a,real\nzk,b,fake\nwv,"Opens,fake\nmj,Between,real\npd,Of 6",real\n',
        'text,label\na,real\nb,fake\n"Opens,fake\nBetween,real\nA nail of 6",real\n',
        'label,text\nreal,a\nfake,b\nfake,"Opens\nreal,Between\nreal,A nail of 6"\n',
    ],
)
def test_rows_between_two_stray_quotes_are_named(read, content):
    file = read(content)

    assert len(file.rows) == 2
    [line] = file.unreadable
    assert "lines 4 to 6" in line.reason


@pytest.mark.parametrize("text", ["Cases today:\n1,234 new", "Hello, all\nof you, friends"])
def test_a_post_of_several_lines_with_commas_is_one_row(text):
    content = f'id,text\n1,First\n2,"{text}"\n'.encode()

    _, record = read_records(io.BytesIO(content))

    assert Layout().decode(record.value)[0].text == text


def test_a_year_that_ends_a_line_is_not_taken_for_a_numeric_label(read):
    file = read("text,label\n" + "a,0\nb,1\n" * 5 + '"May 4, 2016\nIt rained",1\n')

    assert (file.rows[-1].text, file.unreadable) == ("May 4, 2016\nIt rained", [])


def test_stray_quotes_around_a_whole_file_are_named(read):
    rows = "a,fake\nb,other\n" * 6

    with pytest.raises(InputError, match="lines 2 to 14"):
        read(f'text,label\n"{rows}Of 6",real\n')


def test_quotes_in_an_unquoted_tsv_are_text(read):
    texts = ['"Opens', '"Whole"', 'closes"', '"Start" of it']

    file = read("".join(f"fake\t{text}\n" for text in texts), text="2", label="1")

    assert [row.text for row in file.rows] == texts


def test_stray_quotes_late_in_a_tsv_hide_no_row(read):
    file = read("text\tlabel\n" + "a\treal\n" * 2000 + '"Opens\tfake\nb\treal\ncloses"\tfake\n')

    assert [row.text for row in file.rows[2000:]] == ['"Opens', "b", 'closes"']


def test_quotes_that_never_close_stop_the_reading(read):
    with pytest.raises(InputError, match="quotes never close"):
        read("text,label\n" + 'a","b\n' * 5000)


def test_rows_of_the_wrong_width_or_encoding_are_named(read):
    file = read(CLEAN.encode() + b"3,Unquoted, comma,fake\n4,Short\n5,Caf\xe9,real\n6,Fine,real\n")

    assert [row.id for row in file.rows] == ["1", "2", "6"]
    assert [(line.line, line.kind) for line in file.unreadable] == [
        (4, Fault.BAD_ROW),
        (5, Fault.BAD_ROW),
        (6, Fault.NOT_UTF8),
    ]


def test_a_cell_that_says_tweet_is_no_header(read):
    content = "The moon is made of green cheese,speech\nIt will rain all day on Monday,tweet\n"

    with pytest.raises(InputError, match="2 columns, and seems to have no header") as caught:
        read(content)

    assert "moon" not in str(caught.value)


@seeded
@given(
    st.lists(st.text("ab ,;|\"\n\r'é", min_size=1, max_size=12), min_size=1, max_size=6),
    st.sampled_from(",;|\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_what_a_csv_writer_wrote_comes_back_unchanged(texts, separator, quoting):
    file = io.StringIO()
    rows = [("id", "text", "label"), *((n, text, "fake") for n, text in enumerate(texts))]
    csv.writer(file, delimiter=separator, quoting=quoting).writerows(rows)

    records = read_records(io.BytesIO(file.getvalue().encode()))

    assert [Layout().decode(record.value)[0].text for record in records] == texts


@seeded
@given(st.lists(st.text('a ,"', max_size=5), min_size=1, max_size=6), st.sampled_from(",\t"))
def test_every_line_with_stray_quotes_is_read_or_named(texts, separator):
    rows = [("id", "text", "label"), *((str(n), text, "fake") for n, text in enumerate(texts))]
    content = "".join(separator.join(row) + "\n" for row in rows)

    accounted = []
    for item in read_records(io.BytesIO(content.encode())):
        words = [] if isinstance(item, Record) else item.reason.split()
        last = int(words[words.index("to") + 1]) if "join" in words else item.line
        accounted += range(item.line, last + 1)

    assert accounted == list(range(2, len(texts) + 2))
