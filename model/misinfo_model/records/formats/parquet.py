"""Parquet files."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import IO, Any

import pyarrow
import pyarrow.parquet

from misinfo_model.errors import InputError
from misinfo_model.records.formats.table import Row, Table

_BATCH_ROWS = 1024
# Without a buffer size, Arrow reads a column's whole row group at once.
_BUFFER_BYTES = 1024 * 1024


def read_parquet(file: str, stream: IO[bytes]) -> Table:
    with _reporting_damage(file):
        parquet = pyarrow.parquet.ParquetFile(stream, buffer_size=_BUFFER_BYTES, pre_buffer=False)
        names = parquet.schema_arrow.names

    def read(paths: Sequence[str]) -> Iterator[Row]:
        wanted = [name for name in names if any(f"{p}.".startswith(f"{name}.") for p in paths)]
        number = 0
        with _reporting_damage(file):
            for batch in parquet.iter_batches(_BATCH_ROWS, columns=wanted, use_threads=False):
                for cells in zip(*map(_values, batch.columns), strict=True):
                    number += 1
                    yield Row(number, dict(zip(batch.column_names, cells, strict=True)))

    return Table(names, read)


def _values(column: Any) -> list[Any]:
    # Python's times have no nanoseconds.
    if pyarrow.types.is_timestamp(column.type):
        column = column.cast(pyarrow.string())
    # Some writers leave their strings unmarked, as bytes.
    values = column.to_pylist()
    return [value.decode(errors="replace") if type(value) is bytes else value for value in values]


@contextmanager
def _reporting_damage(file: str) -> Iterator[None]:
    try:
        yield
    except pyarrow.ArrowException, OSError, OverflowError, ValueError:
        raise InputError(f"{file} is cut off or is no valid Parquet: export it again.") from None
