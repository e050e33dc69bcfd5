"""The `troth` command. Each command is a function in its own module; only the one called is loaded."""

import sys
from importlib import import_module

import typer

from troth.cli.common import group, run

COMMANDS = {
    "demo": "demo:demo",
    "serve": "serve:serve",
    "id": "serve:identify",
    "status": "status:status",
    "record": "subjects:record",
    "check": "subjects:check",
    "explain": "explain:explain",
    "choose": "subjects:choose",
    "list": "subjects:list_subjects",
    "witnesses": "witnesses:witnesses",
    "allow": "overrides:allow",
    "deny": "overrides:deny",
    "overrides": "overrides:overrides",
    "forgive": "overrides:forgive",
    "events": "status:events",
    "console": "console:console",
    "reload": "status:reload",
    "import": "transfer:import_outcomes",
    "export": "transfer:export",
    "backup": "transfer:backup",
    "restore": "transfer:restore",
    "watch": "watch:watch",
    "replay": "lab:replay",
    "simulate": "lab:simulate",
    "detect": "detect:detect",
    "infer": "infer:infer",
    "risk": "risk:risk",
}


def main() -> None:
    app = group(
        "troth", "Troth remembers how parties behaved, asks other peers, and decides whom to deal with."
    )
    called = [name for name in sys.argv[1:2] if name in COMMANDS]
    for name in called or COMMANDS:
        module, attribute = COMMANDS[name].split(":")
        command = getattr(import_module(f"troth.cli.{module}"), attribute)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    run(app, "troth")
