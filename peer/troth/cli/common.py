"""What every command shares: options, output and the handling of errors."""

import io
import os
import sys
from collections.abc import Iterable, Sequence
from itertools import repeat
from pathlib import Path
from typing import Annotated

import msgspec
import typer

from troth.errors import InvalidInput, TrothError
from troth.types import Decision
from troth.values import printable

Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
LogJson = Annotated[
    bool, typer.Option("--log-json", envvar="TROTH_LOG_JSON", help="Log one JSON object a line.")
]
HomeOption = Annotated[
    Path | None,
    typer.Option("--home", metavar="DIR", help="The peer's home; by default $TROTH_HOME, or ~/.troth."),
]
ContextOption = Annotated[
    str, typer.Option("--context", metavar="C", help="What the subject is trusted for.")
]
AnyContext = Annotated[
    str | None, typer.Option("--context", metavar="C", help="Only this context; by default, all of them.")
]
Report = Annotated[Path | None, typer.Option(metavar="OUT.html", help="Write a page with plots.")]
SubjectArgument = Annotated[str, typer.Argument(help="Any string: a peer ID, an address, an account.")]


def group(name: str, description: str, *, runs_alone: bool = False) -> typer.Typer:
    """A command with subcommands. Help is plain text, because loading Rich would double start-up time."""
    return typer.Typer(
        name=name,
        help=description,
        no_args_is_help=not runs_alone,
        invoke_without_command=runs_alone,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )


def hand_down(call: typer.Context, **options: object) -> bool:
    """Whether a subcommand follows. If so, options given before its name become its defaults."""
    if call.invoked_subcommand:
        call.default_map = {call.invoked_subcommand: options}
    return call.invoked_subcommand is not None


def run(app: typer.Typer, name: str) -> None:
    """Run a program. Every error exits with 2, so that 1 can only mean a denial."""

    def show_version(wanted: bool) -> None:
        if wanted:
            from importlib.metadata import version

            print(name, version("troth"))
            raise typer.Exit

    @app.callback()
    def options(
        _: Annotated[
            bool, typer.Option("--version", callback=show_version, is_eager=True, help="Print the version.")
        ] = False,
    ) -> None:
        pass

    # gRPC's core would repeat the errors that we report, and log every stranger's bad handshake.
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # as every file that we write, whatever the locale
    try:
        app(prog_name=name)
    except (TrothError, OSError) as error:
        cause = (
            f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and error.filename else error
        )
        print(f"{name}: {printable(str(cause))}", file=sys.stderr)
        sys.exit(2)
    except Exception:
        sys.excepthook(*sys.exc_info())
        sys.exit(2)


def is_piped(path: Path | None) -> bool:
    """Whether it stands for standard input or output."""
    return str(path) == "-"


def check_paths(inputs: Sequence[Path | None], report: Path | None, *outputs: Path | None) -> None:
    """Refuse, before long work, an output that cannot be written or would overwrite a file in use."""
    from troth.files.output import check_output
    from troth.reports.page import check_report

    if any(sum(map(is_piped, paths)) > 1 for paths in (inputs, (report, *outputs))):
        raise InvalidInput("only one input, and one output, can be -")
    used = list(filter(None, inputs))
    for path in filter(None, outputs):
        check_output(path, used)
        used.append(path)
    if report:
        check_report(report, used)


def say(*lines: str) -> None:
    for line in lines:
        print(printable(line), flush=True)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def verdict(decision: Decision) -> str:
    if decision.rule == "shadow":
        return "allow (would deny)"
    return "allow" if decision.allow else decision.response or "deny"


def print_json(value: object, *, one_line: bool = False) -> None:
    text = msgspec.json.format(msgspec.json.encode(value), indent=0 if one_line else 2).decode()
    # JSON leaves DEL, C1 controls and direction marks raw, and terminals obey them.
    if not text.replace("\n", "").isprintable():
        import json

        text = json.dumps(msgspec.json.decode(text), indent=None if one_line else 2)
    print(text, flush=True)


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]], title: str | None = None) -> None:
    """Aligned columns, never wrapped or cut, so that IDs can be copied. Floats get three decimals."""
    aligned = [_aligned(column) for column in zip(columns, *rows, strict=True)]
    header, *lines = ("  ".join(cells).rstrip() for cells in zip(*aligned, strict=True))
    if title:
        typer.secho(printable(title), bold=True)
    typer.secho(header, dim=True)
    if lines:
        print("\n".join(lines))


def _aligned(column: Sequence[object]) -> list[str]:
    """A column's cells at one width: to the right if it holds a number, and otherwise to the left."""
    numeric = any(issubclass(kind, int | float) for kind in set(map(type, column)))
    pad = str.rjust if numeric else str.ljust
    cells = [f"{cell:.3f}" if isinstance(cell, float) else printable(str(cell)) for cell in column]
    if "".join(cells).isascii():
        return list(map(pad, cells, repeat(max(map(len, cells)))))
    from rich.cells import cell_len  # some characters are two cells wide, and some none

    width = max(map(cell_len, cells))
    return [pad(cell, width - cell_len(cell) + len(cell)) for cell in cells]
