import pytest

from misinfo_model.features.compiler import current_table
from misinfo_model.text.folding import fold


@pytest.fixture(scope="session")
def table():
    return current_table()


@pytest.fixture(scope="session")
def values(table):
    """A text's features by name."""

    def named(text):
        row = table.extract(fold([text]))[0]
        return {f.name: float(value) for f, value in zip(table.features, row, strict=True)}

    return named


@pytest.fixture(scope="session")
def fired(table, values):
    """The names of a family's features that a text has."""

    def names(text, family):
        row = values(text)
        return {f.name for f in table.features if f.family is family and row[f.name]}

    return names
