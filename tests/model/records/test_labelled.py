import json

import pytest

from misinfo_model.errors import InputError
from misinfo_model.records import Columns, LabelledRow, Split, read_labelled, read_texts


@pytest.fixture
def write(tmp_path):
    def write(content):
        if isinstance(content, list):
            content = "".join(json.dumps(row) + "\n" for row in content)
        (tmp_path / "posts").write_text(content, "utf-8")
        return tmp_path / "posts"

    return write


def test_the_obvious_columns_are_found(write):
    path = write("public_id,text,title,our rating,group,split\na1,B,T,Partially  FALSE,g,Val\n")

    file = read_labelled(path)

    assert file.rows == [LabelledRow("a1", "T\n\nB", "partially false", "g", Split.DEV, 2)]
    assert file.columns == Columns("text", "title", "our rating", "public_id", "group")


def test_columns_are_given_by_name_path_or_number(write):
    path = write([{"post": {"words": "B"}, "Head Line": "T", "y": 1, "k": 2**70, "by": 7}])

    file = read_labelled(path, Columns("post.words", "head_line", "y", "4", "by"))

    assert file.rows == [LabelledRow(str(2**70), "T\n\nB", "1", "7", None, 1)]


def test_labels_of_any_json_type_become_text(write):
    path = write([{"text": "a", "label": label} for label in (True, 0, 1.0, "1.0", "NA", 0.5)])

    assert [row.label for row in read_labelled(path).rows] == ["true", "0", "1", "1", "na", "0.5"]


def test_every_row_is_kept_counted_or_named(write):
    rows = [
        {"text": "a", "label": "fake", "split": "train"},
        {"text": " ", "label": "fake"},
        {"text": None, "label": "fake"},
        {"text": "b", "label": None},
        {"text": ["c"], "label": "fake"},
        {"text": "d", "label": ["fake"]},
        {"text": "e", "label": "fake", "split": "tset"},
        "f",
    ]

    file = read_labelled(write(rows))

    assert [row.text for row in file.rows] == ["a"]
    assert file.left_out == {"blank text": 2, "no label": 1}
    assert [(row.text, row.label) for row in file.unlabelled] == [("b", "")]
    assert [line.line for line in file.unreadable] == [5, 6, 7, 8]


def test_a_split_column_of_other_things_is_not_used(write):
    file = read_labelled(write("text,label,split\na,fake,0\nb,real,1\n"))

    assert [row.split for row in file.rows] == [None, None]


@pytest.mark.parametrize(
    ("header", "left_out"),
    [("", {}), ("label,text\n", {}), ("Urteil,Beitrag\n", {"taken for a header": 1})],
)
def test_numbered_columns_work_with_and_without_a_header(write, header, left_out):
    path = write(header + "fake,a\nreal,text\nfake,c\nreal,d\n")

    file = read_labelled(path, Columns(text="2", label="1"))

    assert [row.text for row in file.rows] == ["a", "text", "c", "d"]
    assert file.left_out == left_out


@pytest.mark.parametrize(
    ("content", "columns", "message"),
    [
        ("words,y\na,b\n", {}, r"no obvious text column \(columns found: 1 words, 2 y\).*--text-c"),
        ("text,q1,q2\na,b,c\n", {}, "no obvious label column.*2 q1, 3 q2.*--label-column"),
        ("body,content,label\na,b,c\n", {}, "more than one text column.*--text-column"),
        ("text,label,label\na,b,c\n", {}, "more than one label column.*--label-column"),
        ("text,label\na,b\n", {"group": "story"}, "no column 'story'.*--group-column"),
        ("text,label\na,b\n", {"text": "words"}, "no column 'words'.*1 text, 2 label"),
        ("a,b\nc,d\n", {"text": "3", "label": "1"}, "no column '3'"),
        ("text,label\na,b\n", {"label": "text"}, "the label is in the text's column"),
        ("text,label\na,\n", {}, r"no usable row \(no label: 1\)"),
        ("text,label\n", {}, "no rows"),
        ("", {}, "no rows"),
        ('{"text": "a', {}, "line 1: not valid JSON: it is cut off"),
    ],
)
def test_a_file_that_cannot_train_gets_one_line_with_the_cause(write, content, columns, message):
    with pytest.raises(InputError, match=message) as caught:
        read_labelled(write(content), Columns(**columns))

    assert str(caught.value).isprintable()


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        ("text\nRain, then sun\n", Columns()),
        ('words,text\n"Rain, then sun",x\n', Columns("words", "headline", "y")),
        ([{"text": "Rain, then sun"}], Columns("words", label="y")),
        ("text\tid\tday\nRain, then sun\t1\tMon\n", Columns("3", label="2")),
        ("1\t\tRain, then sun\n2\t\t\n", Columns("3", label="2")),
    ],
)
def test_unlabelled_texts_come_from_the_training_columns_or_the_obvious(write, content, columns):
    assert read_texts(write(content), columns).texts == ["Rain, then sun"]
