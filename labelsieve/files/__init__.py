"""Reads users' files and writes them back cleaned."""

from labelsieve.files.checks import check_labels
from labelsieve.files.cleaned import cleaned_file, table_file
from labelsieve.files.edits import Outcome
from labelsieve.files.examples import LabelledRows, read_examples, read_texts
from labelsieve.files.labels import label_key
from labelsieve.files.mapping import resolve_mapping, resolve_text
from labelsieve.files.output import Output, cleaned_name, media_type, output_for, safe_name
from labelsieve.files.profile import Profile
from labelsieve.files.table import Table, open_table, reopen_table

__all__ = [
    "LabelledRows",
    "Outcome",
    "Output",
    "Profile",
    "Table",
    "check_labels",
    "cleaned_file",
    "cleaned_name",
    "label_key",
    "media_type",
    "open_table",
    "output_for",
    "read_examples",
    "read_texts",
    "reopen_table",
    "resolve_mapping",
    "resolve_text",
    "safe_name",
    "table_file",
]
