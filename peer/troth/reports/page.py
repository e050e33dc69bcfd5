"""One self-contained HTML page from text, tables and figures.

Make figures inside `with drawing():`, which sets the page's style and keeps every label plain text.
"""

import base64
import io
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from troth.errors import InvalidInput
from troth.files.output import check_output, replacing
from troth.values import printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

COLOURS = (
    *("#0b6bcb", "#e07b00", "#1a9c6e", "#c8385a", "#7d5bbe", "#8a6642", "#d66fb8", "#5b6675"),
    *("#a3a21c", "#1fb0c4", "#12356b", "#f0a58f", "#84c98b", "#6e1f33", "#b9a7e6", "#111111"),
)
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,
    "text.usetex": False,
    # The browser draws the text, so any script that it has a font for is shown.
    "svg.fonttype": "none",
    "svg.hashsalt": "troth",
    "font.size": 10,
    "figure.constrained_layout.use": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#aab2bd",
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e8ebef",
    "xtick.color": "#4a5462",
    "ytick.color": "#4a5462",
    "legend.frameon": False,
}


@dataclass(frozen=True)
class Table:
    """Floats are shown to three decimals, and None as a dash."""

    columns: Sequence[str]
    rows: Sequence[Sequence[object]]


@dataclass(frozen=True)
class Section:
    heading: str
    parts: Sequence["str | Table | Figure"]
    """Paragraphs, tables and figures, in order."""


def check_report(path: str | Path, inputs: Iterable[str | Path] = ()) -> None:
    """Raise InvalidInput if no report could be written to `path`. Call it before long work."""
    _require_extra()
    check_output(path, inputs)


@contextmanager
def drawing() -> Iterator[None]:
    _require_extra()
    import matplotlib
    from cycler import cycler

    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        matplotlib.rcParams["axes.prop_cycle"] = cycler(color=COLOURS)
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


def new_figure(height: float = 4.0) -> "Figure":
    """A figure as wide as the page. Its height is in inches."""
    from matplotlib.figure import Figure

    return Figure(figsize=(9.6, height))


def write_page(path: str | Path, title: str, summary: str, sections: Sequence[Section]) -> None:
    with drawing():
        import jinja2

        environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
        environment.filters.update(image=_image, cell=_cell, printable=printable)
        environment.tests.update(table=lambda part: isinstance(part, Table), text_column=_is_text_column)
        template = environment.from_string(files(__package__).joinpath("page.html").read_text("utf-8"))
        page = template.render(title=title, summary=summary, sections=sections)
    with replacing(path) as file:
        file.write(page)


def _require_extra() -> None:
    if not all(map(find_spec, ("jinja2", "matplotlib"))):
        raise InvalidInput("reports need the `report` extra: pip install '.[report]' in a clone")


def _image(figure: "Figure") -> str:
    drawn = io.StringIO()
    figure.savefig(drawn, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    # A control character in a label would make the image invalid XML.
    svg = "\n".join(map(printable, drawn.getvalue().split("\n")))
    return "data:image/svg+xml;base64," + base64.b64encode(svg.encode()).decode()


def _cell(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:,.3f}"
    if isinstance(value, int):
        return f"{value:,}"
    return "–" if value is None else printable(str(value))


def _is_text_column(position: int, table: Table) -> bool:
    """Columns of figures, including those written as `0.12 ± 0.01`, are aligned to the right."""
    return position == 0 or any(
        isinstance(row[position], str) and any(map(str.isalpha, _cell(row[position]))) for row in table.rows
    )
