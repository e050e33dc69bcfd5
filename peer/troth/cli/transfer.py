"""`troth import`, `export`, `backup` and `restore`."""

from pathlib import Path
from typing import Annotated

import typer

from troth.cli.common import HomeOption, Json, count, print_json, say
from troth.client.blocking import Client
from troth.home import Home
from troth.values import DEFAULT_CONTEXT


def import_outcomes(
    file: Annotated[
        str, typer.Argument(help="CSV: subject,outcome[,time,context,weight,id]; - is standard input.")
    ],
    scale: Annotated[
        str | None, typer.Option(help="Worst and best rating, such as 1:5; or `signed`.")
    ] = None,
    context: Annotated[str, typer.Option(metavar="C", help="For rows that name none.")] = DEFAULT_CONTEXT,
    observer: Annotated[
        str | None, typer.Option(help="Whose rows to take, if the file has several observers.")
    ] = None,
    home: HomeOption = None,
    as_json: Json = False,
) -> None:
    """Store past outcomes from a file. Importing it again adds nothing."""
    from troth.client.transfer import import_history

    with Client(home, timeout=600) as peer:
        result, reading = import_history(peer, file, scale=scale, context=context, observer=observer)
    if as_json:
        print_json({"recorded": result.recorded, "duplicates": result.duplicates, "reading": reading})
    else:
        repeats = f", and skipped {result.duplicates:,} stored before" if result.duplicates else ""
        say(f"Read outcomes as {reading}.", f"Imported {count(result.recorded, 'row')}{repeats}.")


def export(
    file: Annotated[str, typer.Argument(help="Where to write; by default, standard output.")] = "-",
    home: HomeOption = None,
    as_json: Json = False,
) -> None:
    """Print this peer's own evidence as CSV that `import` reads."""
    from troth.client.transfer import COLUMNS, exported_rows
    from troth.files.output import write_table

    where = Home(home)
    with Client(home, timeout=600) as peer:
        rows = exported_rows(peer)
        if not as_json:
            write_table(file, COLUMNS, rows, inputs=(where.store, where.key, where.token, where.settings))
        elif file == "-":
            print_json([dict(zip(COLUMNS, row, strict=True)) for row in rows])
        else:
            raise typer.BadParameter("--json prints to standard output, so it takes no file")


def backup(file: Path, home: HomeOption = None, as_json: Json = False) -> None:
    """Copy the whole store to one file, while the peer runs or not."""
    from troth.store.files import back_up

    where = Home(home)
    back_up(where, file)
    if as_json:
        print_json({"backup": str(file), "bytes": file.stat().st_size})
    else:
        say(f"Backed up to {file}. It holds no key: to keep this peer's ID, keep {where.key} too.")


def restore(file: Path, home: HomeOption = None, as_json: Json = False) -> None:
    """Make a backup the store of a stopped peer. The old store is set aside."""
    from troth.store import files

    aside = files.restore(Home(home), file)
    if as_json:
        print_json({"restored": str(file), "set_aside": aside and str(aside)})
    else:
        say(f"Restored {file}." + (f" The old store is now {aside}." if aside else ""))
