"""Reads users' files and writes them back cleaned."""

from labelsieve.files.export.cleaned import cleaned_file, table_file
from labelsieve.files.export.edits import RowOutcome
from labelsieve.files.export.output import Output, cleaned_name, media_type, output_for, safe_name
from labelsieve.files.mapping.earlier_cleaning import rows_decided_earlier
from labelsieve.files.mapping.examples import LabelledRows, check_labels, read_examples, read_texts
from labelsieve.files.mapping.resolve import resolve_mapping, resolve_text, twins_of, with_twins
from labelsieve.files.profile import Profile
from labelsieve.files.table import Table, open_table, reopen_table
from labelsieve.labels.classes import label_key

__all__ = [
    "LabelledRows",
    "Output",
    "Profile",
    "RowOutcome",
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
    "rows_decided_earlier",
    "safe_name",
    "table_file",
    "twins_of",
    "with_twins",
]
