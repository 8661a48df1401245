"""Records and files in, posts and labelled rows out."""

from misinfo_model.records.columns import Columns
from misinfo_model.records.files import read_records
from misinfo_model.records.labelled import (
    LabelledFile,
    LabelledRow,
    Split,
    UnlabelledFile,
    normalise_label,
    read_held_out,
    read_labelled,
    read_texts,
    read_to_predict,
)
from misinfo_model.records.layout import Layout, LayoutName
from misinfo_model.records.post import Post, Record
from misinfo_model.records.sample import Sample
from misinfo_model.records.unreadable import Fault, UnreadableLine, UnreadableRecord

__all__ = [
    "Columns",
    "Fault",
    "LabelledFile",
    "LabelledRow",
    "Layout",
    "LayoutName",
    "Post",
    "Record",
    "Sample",
    "Split",
    "UnlabelledFile",
    "UnreadableLine",
    "UnreadableRecord",
    "normalise_label",
    "read_held_out",
    "read_labelled",
    "read_records",
    "read_texts",
    "read_to_predict",
]
