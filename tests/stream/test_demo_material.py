import json

import pytest

from misinfo_model.errors import InputError
from misinfo_model.records import Columns, read_labelled
from misinfo_stream.demo.material import divide


def write(folder, rows):
    (folder / "data.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return folder / "data.jsonl"


def test_no_published_post_shares_its_text_or_group_with_a_training_row(tmp_path):
    rows = [{"text": f"post {n}", "label": str(n % 2), "story": f"s{n % 20}"} for n in range(100)]
    data = write(tmp_path, [*rows, *({**row, "story": ""} for row in rows[:10])])
    material = divide(data, Columns(group="story"), tmp_path)
    training = read_labelled(material.arguments[0], Columns(group="group")).rows
    stories = {row["text"]: row["story"] for row in rows}
    assert {post.label for post in material.posts} == {"0", "1"}
    assert not {post.text for post in material.posts} & {row.text for row in training}
    assert not {stories[post.text] for post in material.posts} & {row.group for row in training}
    assert all(row.text == rows[(row.line - 1) % 100]["text"] for row in training)


def test_a_files_own_test_rows_are_published_unless_they_repeat_a_training_text(tmp_path):
    splits = {"one": "train", "two": "dev", "ONE ": "test", "three": "test"}
    data = write(tmp_path, [{"say": t, "label": "x", "split": s} for t, s in splits.items()])
    material = divide(data, Columns(text="say"), tmp_path)
    assert material.arguments == [data, "--text-column", "say"]
    assert [post.text for post in material.posts] == ["three"]


def test_a_file_too_small_to_spare_a_row_is_refused(tmp_path):
    data = write(tmp_path, [{"text": f"post {n}", "label": str(n % 2)} for n in range(8)])
    with pytest.raises(InputError, match="at least 5 different rows"):
        divide(data, Columns(), tmp_path)
