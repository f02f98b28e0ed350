"""`labelsieve keys`."""

from typing import Annotated

import typer

app = typer.Typer(help="Make, list and revoke API keys.", no_args_is_help=True)


@app.command()
def create(
    name: Annotated[str, typer.Option(help="Recorded with the key's decisions.")] = "unnamed",
    workspace: Annotated[str, typer.Option(help="The key sees only this one's data.")] = "default",
    read_only: Annotated[bool, typer.Option("--read-only", help="The key may only read.")] = False,
) -> None:
    """Print a new key. It is not shown again. From the first key on, every request needs one."""
    from labelsieve.services.access import keys
    from labelsieve.services.platform.backend import operator_scope

    print(keys.create(operator_scope().backend, name, workspace, read_only=read_only))


@app.command("list")
def list_keys() -> None:
    """List the keys, without their secrets."""
    from labelsieve.cli.display import print_table
    from labelsieve.services.access import keys
    from labelsieve.services.platform.backend import operator_scope

    rows = []
    for key in keys.list_all(operator_scope().backend):
        access = "revoked" if key.revoked_at else "read" if key.read_only else "read, write"
        rows.append((key.id, key.name, key.workspace, access, f"{key.created_at:%Y-%m-%d}"))
    print_table(("id", "name", "workspace", "access", "created"), rows)


@app.command()
def revoke(key_id: Annotated[str, typer.Argument(help="As `keys list` shows it.")]) -> None:
    """Revoke a key, and sign out every browser that used it."""
    from labelsieve.services.access import keys
    from labelsieve.services.platform.backend import operator_scope

    keys.revoke(operator_scope().backend, key_id)
