"""A report's files: one self-contained page, with its tables and figures beside it."""

import base64
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import jinja2
import matplotlib
from matplotlib.figure import Figure

from ggae.atomic import replacing
from ggae.report.latex import latex
from ggae.report.tables import Table

PAGE = "report.html"
DOTS_PER_INCH = 130


@dataclass(frozen=True)
class Picture:
    title: str
    figure: Figure


@dataclass(frozen=True)
class Commands:
    title: str
    lines: list[str]


@dataclass(frozen=True)
class Figures:
    """A few numbers in large type, by their titles."""

    values: dict[str, str]


Part = str | Table | Picture | Commands | Figures


@dataclass(frozen=True)
class Section:
    """One without parts is left out. The `folded` ones show on a click."""

    title: str
    parts: Sequence[Part]
    folded: Sequence[Part] = field(default_factory=list)
    folded_title: str = "More tables and figures"


@contextmanager
def drawing() -> Iterator[None]:
    """Users' text stays text in a figure, and a PDF's fonts are ones that publishers accept."""
    with (
        matplotlib.rc_context({"text.parse_math": False, "pdf.fonttype": 42}),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def write_page(out: Path, title: str, subtitle: str, sections: Sequence[Section]) -> None:
    sections = [section for section in sections if section.parts or section.folded]
    _remove_earlier_files(out)
    stems: dict[int, str] = {}
    images: dict[int, str] = {}
    for part in (part for section in sections for part in (*section.parts, *section.folded)):
        if isinstance(part, Table) and part.name:
            stems[id(part)] = stem = _free_stem("tables", part.name, list(stems.values()))
            _write(out / f"{stem}.md", markdown(part))
            _write(out / f"{stem}.tex", latex(part))
        elif isinstance(part, Picture):
            stems[id(part)] = stem = _free_stem("figures", part.title, list(stems.values()))
            images[id(part)] = _save(part.figure, out / f"{stem}.png")
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("ggae.report", "."), autoescape=True, trim_blocks=True
    )
    page = templates.get_template("page.html").render(
        title=title,
        subtitle=subtitle,
        sections=sections,
        kind=lambda part: type(part).__name__,
        stem=lambda part: stems.get(id(part)),
        image=lambda part: images[id(part)],
    )
    _write(out / PAGE, page)


def markdown(table: Table) -> str:
    def text(cell: str) -> str:
        return re.sub(r"([\\`*_\[\]<>|&$~])", r"\\\1", cell).replace("\n", " ")

    rule = [":--" if index < table.labels else "--:" for index in range(len(table.header))]
    rows = [list(map(text, row)) for row in table.rows]
    for row, column in table.bold:
        rows[row][column] = f"**{rows[row][column]}**"
    body = [f"| {' | '.join(row)} |" for row in (list(map(text, table.header)), rule, *rows)]
    return "\n".join([f"**{text(table.title)}**", "", *body, "", text(table.note)]).rstrip() + "\n"


def _remove_earlier_files(out: Path) -> None:
    """Only what the earlier page lists is ours to remove."""
    listing = (out / PAGE).read_text("utf-8") if (out / PAGE).exists() else ""
    for stem in re.findall(r'data-file="((?:tables|figures)/\w+)"', listing):
        for suffix in (".md", ".tex", ".png", ".pdf"):
            (out / f"{stem}{suffix}").unlink(missing_ok=True)


def _free_stem(folder: str, name: str, taken: list[str]) -> str:
    stem = f"{folder}/{'_'.join(re.findall(r'[a-z0-9]+', name.lower()))[:60]}"
    return f"{stem}_{len(taken)}" if stem in taken else stem


def _write(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, "utf-8")


def _save(figure: Figure, png: Path) -> str:
    """Write a PNG and a PDF, and return the PNG in base64."""
    png.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(png, dpi=DOTS_PER_INCH)
    figure.set_layout_engine("none")  # laid out already
    figure.savefig(png.with_suffix(".pdf"))
    return base64.b64encode(png.read_bytes()).decode()
