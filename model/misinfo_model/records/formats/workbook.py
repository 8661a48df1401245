"""Excel workbooks."""

import re
import warnings
from collections.abc import Iterator
from itertools import chain, islice
from typing import IO, Any
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile

import openpyxl
from openpyxl.utils.escape import unescape

from misinfo_model.errors import InputError
from misinfo_model.records.columns import is_number
from misinfo_model.records.document import SURROGATE
from misinfo_model.records.formats.table import (
    HEADER_ROWS,
    Cells,
    Table,
    find_header,
    is_blank,
    table_of_cells,
)
from misinfo_model.records.post import as_text

# openpyxl has no error type of its own for a damaged file.
_DAMAGE = (BadZipFile, LookupError, ParseError, SyntaxError, TypeError, ValueError)

# Its warnings are of styles and extensions, which are not read.
warnings.filterwarnings("ignore", module=re.escape("openpyxl."))


def read_workbook(file: str, stream: IO[bytes], text: str | None) -> Table:
    """The one visible sheet that has the text column."""
    try:
        book = openpyxl.load_workbook(stream, read_only=True, data_only=True, keep_links=False)
    except _DAMAGE:
        raise _damaged(file) from None
    sheets = [_rows(file, sheet) for sheet in book.worksheets if sheet.sheet_state == "visible"]
    tables = [table for rows in sheets if (table := _table(rows, text))]
    headed = [table for has_header, table in tables if has_header]
    if len(headed) > 1 or (not headed and len(tables) > 1 and is_number(text)):
        raise InputError(f"{file} has posts on several sheets: save one as a file of its own.")
    if not tables:
        raise InputError(f"{file} has no rows: export it again.")
    return headed[0] if headed else tables[0][1]


def _table(rows: Iterator[Cells], text: str | None) -> tuple[bool, Table] | None:
    top = list(islice(rows, HEADER_ROWS))
    if not top:
        return None
    width = max(len(cells) for _, cells in top)
    padded = ((line, cells + [""] * (width - len(cells))) for line, cells in chain(top, rows))
    top = list(islice(padded, len(top)))
    header = find_header([cells for _, cells in top], text)
    if not header and is_number(text):
        return False, table_of_cells(None, width, chain(top, padded))
    row = header.row if header else 0
    return bool(header), table_of_cells(top[row][1], width, chain(top[row + 1 :], padded))


def _rows(file: str, sheet: Any) -> Iterator[Cells]:
    # Some writers state a sheet's size wrongly, and rows past it would go unread.
    sheet.reset_dimensions()
    try:
        for line, row in enumerate(sheet.iter_rows(), 1):
            if not is_blank(cells := [_text(cell) for cell in row]):
                yield line, cells
    except _DAMAGE:
        raise _damaged(file) from None


def _text(cell: Any) -> str:
    """An error such as #N/A is no value. Excel writes a carriage return as _x000D_."""
    if cell.data_type == "e":
        return ""
    return SURROGATE.sub("\ufffd", unescape(as_text(cell.value)))


def _damaged(file: str) -> InputError:
    return InputError(f"{file} is a zip file but no readable workbook: save it as xlsx or CSV.")
