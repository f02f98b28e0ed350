import gzip
import io
import json
import os
import subprocess
import sys
import zipfile

import numpy as np
import pyarrow as pa
import pytest

from labelsieve import files
from labelsieve.files.readers.formats import is_compressed
from labelsieve.settings import Limits
from tests.support.files import FORMATS, ROWS, mapping_of, parquet, refusal, workbook

MIB = 1 << 20


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize(
    ("setting", "most"), [("max_rows", 25), ("max_columns", 3), ("max_cell_bytes", 100)]
)
def test_a_limit_admits_its_value_and_no_more(desk, format, setting, most):
    rows = [*([*row, "x"] for row in ROWS), ["é" * 50, "login", "x"]]
    content = b"".join(files.table_file(["text", "label", "note"], rows, format))
    assert desk.open(content, limits=Limits(**{setting: most})).row_count == 25
    error = refusal(desk.open, content, limits=Limits(**{setting: most - 1}))
    assert error.status == 413
    assert f"LABELSIEVE_{setting.upper()}" in error.message


def test_size_depth_and_classes(desk):
    content = json.dumps([{"text": text, "label": label, "a": [{"b": 1}]} for text, label in ROWS])
    assert refusal(desk.open, content, limits=Limits(max_upload_bytes=99)).code == "file_too_large"
    assert refusal(desk.open, content, limits=Limits(max_json_depth=2)).code == "nested_too_deep"
    table = desk.open(content, limits=Limits(max_json_depth=3))
    error = refusal(files.read_examples, table, mapping_of(table), Limits(max_classes=2))
    assert error.code == "too_many_classes"


def test_a_stray_cell_far_from_the_table_is_named(desk):
    content = workbook(lambda sheet: sheet.write(30_000, 99, "x"), Sheet=ROWS)
    assert refusal(desk.open, content).code == "sparse_sheet"


def test_what_is_unpacked_whole_may_take_an_eighth_of_the_limit(desk):
    texts = [f"{n} " + "a" * 10_000 for n in range(200)]
    plain = {"use_dictionary": False, "compression": "zstd"}
    for content in (
        workbook(Sheet=[[texts[0]]] * 200),
        workbook(Sheet=[["text"], ["a b"]], Other=[[text] for text in texts]),
        parquet({"text": texts}, **plain),
        parquet({"text": texts}, **plain, data_page_size=1, write_batch_size=8),
    ):
        error = refusal(desk.open, content, limits=Limits(max_unpacked_bytes=8 * MIB))
        assert (error.code, "unpacked whole" in error.message) == ("unpacked_too_large", True)
        assert desk.open(content, limits=Limits(max_unpacked_bytes=40 * MIB)).row_count


@pytest.mark.parametrize("version", ["1.0", "2.0"])
def test_a_large_row_group_of_small_pages_is_streamed(desk, version):
    texts = [np.random.default_rng(n).bytes(5_000).hex() for n in range(200)]
    options = {"write_page_index": True, "write_page_checksum": True, "write_batch_size": 8}
    small = {"data_page_size": 1, "dictionary_pagesize_limit": 1}
    content = parquet({"text": texts}, data_page_version=version, **options, **small)
    assert desk.open(content, limits=Limits(max_unpacked_bytes=8 * MIB)).row_count == 200


def repeated(start, piece, mib):
    """Gzip members may be joined, which makes a large file at no cost."""
    return gzip.compress(start) + gzip.compress(piece * (MIB // len(piece))) * mib


def rewritten(content, part, old, new):
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as source, zipfile.ZipFile(file, "w", 8) as target:
        for name in source.namelist():
            data = source.read(name)
            target.writestr(name, data.replace(old, new) if name.endswith(part) else data)
    return file.getvalue()


def one_value(text, rows):
    array = pa.DictionaryArray.from_arrays(np.zeros(rows, np.int8), [text])
    return parquet({"text": array}, store_schema=False, compression="zstd")


def bombs():
    sheet = workbook(Sheet=[["text", "label"], *ROWS])
    far = workbook(lambda sheet: sheet.write(1_000_000, 999, "x"), Sheet=ROWS)
    shared = workbook(Sheet=[["SEED"] * 100] * 100)
    return {
        "gzip": (repeated(b"text,label\n", b"a b,c\n", 2_000), "unpacked_too_large"),
        "one line": (repeated(b"text,label\n", b"a", 40), "cell_too_large"),
        "open quote": (repeated(b'"text","label"\n"', b"a" * 999 + b"\n", 40), "cell_too_large"),
        "commas": (repeated(b"a", b",", 6), "too_many_columns"),
        "empty lines": (repeated(b"text,label\na,b\n", b"\n", 40), "too_many_rows"),
        "json string": (repeated(b'[{"text": "', b"a", 40), "cell_too_large"),
        "json depth": (repeated(b'[{"text": ', b"[", 40), "nested_too_deep"),
        "parquet rows": (one_value("a", 200_000), "too_many_rows"),
        "parquet repeats": (one_value("a" * MIB, 90_000), "unpacked_too_large"),
        "parquet cell": (one_value("a" * 10 * MIB, 90_000), "cell_too_large"),
        "parquet list": (
            parquet({"ids": pa.ListArray.from_arrays([0, 5 * MIB], pa.nulls(5 * MIB))}),
            "cell_too_large",
        ),
        "sheet corner": (far, "too_many_rows"),
        "sheet repeats": (
            rewritten(shared, "Strings.xml", b"SEED", b"a" * MIB),
            "unpacked_too_large",
        ),
        "sheet count": (
            rewritten(sheet, "Strings.xml", b'uniqueCount="', b'uniqueCount="999999999'),
            "unpacked_too_large",
        ),
        "sheet entity": (
            rewritten(
                sheet, "sheet1.xml", b"<worksheet", b'<!DOCTYPE a [<!ENTITY b "c">]><worksheet'
            ),
            "damaged_file",
        ),
        "zip": (
            rewritten(sheet, "sheet1.xml", b"<sheetData>", b" " * 101 * MIB),
            "unpacked_too_large",
        ),
    }


UNDER_A_CAP = """
import json, pathlib, resource, sys
from labelsieve import errors, files, settings
from labelsieve.schemas.tables import Reading

resource.setrlimit(resource.RLIMIT_DATA, (500 << 20, 500 << 20))
limits = settings.Limits(max_unpacked_bytes=100 << 20, max_rows=100_000)
codes = {}
for path in pathlib.Path(sys.argv[1]).iterdir():
    try:
        files.open_table(path, "upload", Reading(), limits)
    except errors.InputError as error:
        codes[path.name] = error.code
print(json.dumps(codes))
"""


def test_bombs_are_refused_under_a_memory_cap(tmp_path):
    expected = {}
    for name, (content, code) in bombs().items():
        expected[name] = code
        (tmp_path / name).write_bytes(content)
    # Arrow's own allocator reserves more than the cap, and so would a thread for each core.
    frugal = {"ARROW_DEFAULT_MEMORY_POOL": "system", "OPENBLAS_NUM_THREADS": "1"}
    command = [sys.executable, "-c", UNDER_A_CAP, tmp_path]
    assert json.loads(subprocess.check_output(command, env=os.environ | frugal)) == expected


@pytest.mark.parametrize("format", FORMATS)
def test_compressed_files_are_told_from_plain_ones(tmp_path, format):
    content = b"".join(files.table_file(["text", "label"], ROWS, format))
    (tmp_path / "plain").write_bytes(content)
    (tmp_path / "gzipped").write_bytes(gzip.compress(content))
    assert is_compressed(tmp_path / "plain") == (format in ("parquet", "xlsx"))
    assert is_compressed(tmp_path / "gzipped")
