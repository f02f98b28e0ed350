"""`labelsieve usage`."""

from labelsieve.cli.options import Json, Server, open_session


def usage(server: Server = None, json: Json = False) -> None:
    """Show what the workspace stores, and its quota."""
    from rich.filesize import decimal

    from labelsieve.cli import display
    from labelsieve.sentences.figures import count

    with open_session(server) as session:
        found = session.usage()
    if json:
        return display.print_json(found)
    quota = "" if found.max_bytes is None else f" of the {decimal(found.max_bytes)} that it may"
    held = f"{count(found.datasets, 'dataset')} and {count(found.jobs, 'job')}"
    stores = f"The workspace {found.workspace!r} stores {decimal(found.bytes)}{quota}, in {held}."
    print(display.printable(stores))
    if found.embedding_bytes:
        print(f"The workers share {decimal(found.embedding_bytes)} of embeddings besides.")
    if found.keep_days is not None:
        print(f"A dataset that nobody has worked on for {found.keep_days:g} days is erased.")
    rows = [
        (each.id, each.name, each.rows, decimal(each.file_bytes), decimal(each.model_bytes))
        for each in found.largest
    ]
    return display.print_table(("id", "file", "rows", "size", "models"), rows) if rows else None
