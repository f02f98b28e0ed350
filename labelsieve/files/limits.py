"""Refusals for a file that is past a limit. Each names the setting that moves it."""

from collections.abc import Iterable

from labelsieve.errors import LimitError
from labelsieve.files.cells import Cell, text_of
from labelsieve.settings import Limits

_CELLS_IN_LONGEST_ROW = 8
_PARTS_OF_UNPACKED = 8

_REFUSALS = {
    "max_upload_bytes": ("file_too_large", "is larger than {:,} bytes", "Split it"),
    "max_unpacked_bytes": ("unpacked_too_large", "unpacks to more than {:,} bytes", "Split it"),
    "max_rows": ("too_many_rows", "has more than {:,} rows", "Split it"),
    "max_columns": ("too_many_columns", "has more than {:,} columns", "Leave some out"),
    "max_cell_bytes": ("cell_too_large", "has a cell of more than {:,} bytes", "Shorten it"),
    "max_json_depth": ("nested_too_deep", "is nested more than {:,} deep", "Flatten it"),
    "max_classes": (
        "too_many_classes",
        "has more than {:,} classes",
        "Set `label` to another column, set `task` to score if these are scores",
    ),
}


def past_limit(limits: Limits, setting: str, where: str = "The file") -> LimitError:
    code, fault, remedy = _REFUSALS[setting]
    fault = fault.format(getattr(limits, setting))
    return LimitError(
        code, f"{where} {fault}, which is the limit. {remedy}, or raise {_variable(setting)}."
    )


def longest_row(limits: Limits) -> int:
    """A row is held whole before its cells can be measured, so it needs a limit of its own."""
    return _CELLS_IN_LONGEST_ROW * max(limits.max_cell_bytes, 1 << 20)


def row_too_long(limits: Limits, line: int) -> LimitError:
    return LimitError(
        "cell_too_large",
        f"The row at line {line} is longer than {longest_row(limits):,} characters, and the limit "
        f"for a cell is {limits.max_cell_bytes:,} bytes. Look for a quote that is never closed, "
        f"or raise {_variable('max_cell_bytes')}.",
    )


def check_memory_size(size: int, limits: Limits, what: str) -> None:
    """What cannot be streamed may take only a part of the limit, since it takes memory."""
    most = limits.max_unpacked_bytes // _PARTS_OF_UNPACKED
    if size > most:
        raise LimitError(
            "unpacked_too_large",
            f"{what} has to be unpacked whole, and takes more than {most:,} bytes, which is the "
            "limit. Save the file as CSV or JSON Lines, which are streamed, or raise "
            f"{_variable('max_unpacked_bytes')} to {_PARTS_OF_UNPACKED} times the memory to spare.",
        )


def check_cells(cells: Iterable[Cell], limits: Limits, where: str) -> None:
    for cell in cells:
        if len(text_of(cell).encode(errors="replace")) > limits.max_cell_bytes:
            raise past_limit(limits, "max_cell_bytes", where)


def _variable(setting: str) -> str:
    return f"LABELSIEVE_{setting.upper()}"
