"""`labelsieve inspect`."""

from labelsieve.cli import options
from labelsieve.cli.options import File, Json, Read
from labelsieve.terminal.paths import readable


def inspect(file: File, read: Read = None, json: Json = False) -> None:
    """Show how a file is read, and what its columns are taken for."""
    from labelsieve.cli import display
    from labelsieve.schemas.problem import validated
    from labelsieve.schemas.tables import Reading
    from labelsieve.services.datasets.inspection import inspect_file
    from labelsieve.settings import load_settings

    reading = validated(Reading, options.assignments(read))
    found = inspect_file(readable(file), reading, load_settings())
    if json:
        return display.print_json(found)
    print(display.printable(f"{found.name}: {found.rows:,} rows, {len(found.columns)} columns"))
    for title, guess in (("Read as", found.reading), ("Columns", found.mapping)):
        parts = [f"{key}={value!r}" for key, value in guess.model_dump(exclude_none=True).items()]
        print(f"{title}: {', '.join(parts) or 'not guessed'}")
    mapped = [*(found.mapping.text or ()), found.mapping.label]
    shown = [name for i, name in enumerate(found.columns) if i < 5 or name in mapped]
    rows = [[row.row, *(row.cells[name] for name in shown)] for row in found.preview[:5]]
    display.print_table(["row", *shown], rows)
    return display.print_warnings(found.warnings)
