"""A sheet goes through a spreadsheet, and its texts come back."""

import shutil
import subprocess

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from misinfo_model.records import Columns, Post
from misinfo_train.inputs import Inputs
from misinfo_train.sheet import write_sheet
from tests.train.labelling.files import fill_in, sheet, table

AWKWARD = ["=1+1", "+1", "-1", "@SUM(1)", " =1", "007", "1/2", "TRUE", "'tis", "é ☕ 你好", "text"]
AWKWARD += ['Words, "quotes" and more words before it;=1+1\n=2+2', "\tTab\t@tab", "1e5", "#N/A"]
POSTS = [Post(str(10**18 + n), text) for n, text in enumerate(AWKWARD)]


def read_back(path):
    inputs = Inputs(Columns())
    rows = inputs.labelled(path)
    assert not inputs.unreadable
    return [Post(row.id, row.text) for row in rows]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.text("a1 ,;\t\r\n'\"=+-@＝é").filter(str.strip), min_size=1, max_size=6))
def test_any_text_comes_back_and_none_starts_a_formula(tmp_path_factory, texts):
    path = tmp_path_factory.getbasetemp() / "sheet.csv"
    posts = [Post(f"-{n}", text) for n, text in enumerate(texts)]
    write_sheet(posts, path, overwrite=True)
    assert not any(cell.lstrip().startswith(tuple("=+-@")) for row in sheet(path) for cell in row)
    fill_in(path, lambda _: "fake")
    assert read_back(path) == posts


def test_an_apostrophe_in_a_users_own_file_is_text(tmp_path):
    path = table(tmp_path / "own.csv", [("7", "'tis so", "fake")], ("id", "text", "label"))
    assert read_back(path) == [Post("7", "'tis so")]


def test_a_sheet_saved_with_semicolons_and_a_column_of_notes_comes_back(tmp_path):
    write_sheet(POSTS, path := tmp_path / "sheet.csv", overwrite=False)
    quoted = ((id, "Fake ", '"' + text.replace('"', '""') + '"', "") for id, _, text in sheet(path))
    lines = map(";".join, [("id", "label", "text", "note"), *quoted])
    path.write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    assert read_back(path) == POSTS


@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not installed")
def test_libreoffice_takes_every_cell_for_text_and_saves_it_as_it_was(tmp_path):
    def convert(file, to, *more):
        office = ["soffice", f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}", *more]
        command = [*office, "--headless", "--convert-to", to, "--outdir", "saved", file]
        subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)

    write_sheet(POSTS, tmp_path / "sheet.csv", overwrite=False)
    convert("sheet.csv", "xlsx", "--infilter=CSV:44,34,76")
    book = openpyxl.load_workbook(saved := tmp_path / "saved/sheet.xlsx")
    for id, label, text in book.active.iter_rows(min_row=2):
        assert (id.data_type, text.data_type) == ("s", "s")
        label.value = "fake"
    book.save(saved)
    assert read_back(saved) == POSTS
    convert(saved, "csv:Text - txt - csv (StarCalc):44,34,76")
    assert read_back(saved.with_suffix(".csv")) == POSTS
