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
    "detect sensors": "sensors:sensors",
    "detect intrusion": "intrusion:intrusion",
    "infer": "infer:infer",
    "risk": "risk:risk",
}
"""From the words that call a command to its `module:function` in this package."""
_GROUPS = {"detect": "Find malicious sensors or intrusions, and tell the peer."}


def main() -> None:
    app = group(
        "troth", "Troth remembers how parties behaved, asks other peers, and decides whom to deal with."
    )
    groups = {"": app}
    called = [words for words in COMMANDS if words.split()[:1] == sys.argv[1:2]]
    for words in called or COMMANDS:
        parent, _, name = words.rpartition(" ")
        if parent not in groups:
            groups[parent] = group(parent, _GROUPS[parent])
            app.add_typer(groups[parent])
        module, attribute = COMMANDS[words].split(":")
        command = getattr(import_module(f"troth.cli.{module}"), attribute)
        if isinstance(command, typer.Typer):
            groups[parent].add_typer(command, name=name)
        else:
            groups[parent].command(name)(command)
    run(app, "troth")
