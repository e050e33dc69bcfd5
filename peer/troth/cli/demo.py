"""`troth demo`."""

import signal
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from troth.cli.common import Json, print_json, print_table, say

if TYPE_CHECKING:
    from troth.demo.story import Results

_STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def demo(
    seed: Annotated[int, typer.Option(help="Changes how the deals turn out.")] = 1, as_json: Json = False
) -> None:
    """Watch a newcomer find out who lies and who cheats, among real peers on loopback."""
    from tempfile import TemporaryDirectory

    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

    from troth.demo.story import play

    def interrupt(*_: object) -> None:
        for stop in _STOPS:  # a second Ctrl-C must not cut the clean-up short
            signal.signal(stop, signal.SIG_IGN)
        raise KeyboardInterrupt

    for stop in _STOPS:
        signal.signal(stop, interrupt)
    console = Console(stderr=True)
    columns = TextColumn("{task.description}"), BarColumn(20), MofNCompleteColumn()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="troth-demo-")))
        progress = stack.enter_context(Progress(*columns, console=console, disable=not console.is_terminal))

        def track(steps: Sequence[Any], stage: str) -> Iterable[Any]:
            if not console.is_terminal:
                typer.echo(f"{stage}...", err=True)
            return progress.track(steps, description=stage)

        results = play(folder, stack, seed, track)
    if as_json:
        print_json(results)
    else:
        _show(results)


def _show(results: "Results") -> None:
    warning = results.warning_seconds
    everyone = results.asks + results.asks_saved
    say("")
    print_table(
        ["What the newcomer did", ""],
        [
            ("cheats refused on hearsay alone", f"{results.cheats_refused_on_hearsay} of {results.cheats}"),
            ("honest subjects admitted", f"{results.honest_admitted} of {results.honest}"),
            (
                "asks saved against asking everyone",
                f"{results.asks_saved} of {everyone} ({results.asks_saved / everyone:.0%})",
            ),
            (
                "turncoat denied on a pushed warning",
                "no" if warning is None else f"after {warning * 1000:.0f} ms",
            ),
        ],
    )
    say("")
    print_table(
        ["Witness", "weight", "standing"],
        [(w.name, w.reliability, "proven" if w.proven else "unproven") for w in results.witnesses],
    )
    say(
        "",
        f"A registry and {results.peers} peers ran for {results.seconds:.1f} s. Next: troth serve",
    )
