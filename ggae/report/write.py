"""The report's files: `results.csv`, tables as Markdown and LaTeX, figures, and one page."""

import base64
import re
import warnings
from pathlib import Path

import jinja2
import matplotlib

from ggae.report.collect import Sweep
from ggae.report.comparisons import by_data_set, paired_differences, rank_tests, troubles
from ggae.report.figures import Styles, critical_difference, curves, dots
from ggae.report.graph_figures import graph_figures
from ggae.report.published import beside_published
from ggae.report.tables import Table, main_table
from ggae.spreadsheet import write_csv

_LATEX = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",
    "\n": " ",
    "±": r"$\pm$",
    "χ": r"$\chi$",
    "σ": r"$\sigma$",
    "²": "$^2$",
    "−": "$-$",
}


def write_report(sweep: Sweep, out: Path) -> None:
    ranking, tests = rank_tests(sweep)
    tables = [main_table(sweep), *troubles(sweep), *beside_published(sweep), *by_data_set(sweep)]
    tables += [*paired_differences(sweep), ranking]
    for folder in ("tables", "figures"):
        (out / folder).mkdir(parents=True, exist_ok=True)
    # Only what the earlier page lists is ours to remove.
    listing = (out / "report.html").read_text("utf-8") if (out / "report.html").exists() else ""
    for stem in re.findall(r'data-file="((?:tables|figures)/\w+)"', listing):
        for suffix in (".md", ".tex", ".png", ".pdf"):
            (out / f"{stem}{suffix}").unlink(missing_ok=True)
    cells = sweep.runs.astype(object).where(sweep.runs.notna(), "")
    write_csv(out / "results.csv", list(cells), cells.to_numpy().tolist())
    for index, table in enumerate(tables):
        stem = _stem(index, table.title)
        (out / "tables" / f"{stem}.md").write_text(markdown(table), "utf-8")
        (out / "tables" / f"{stem}.tex").write_text(latex(table), "utf-8")

    pictures = []
    with (
        matplotlib.rc_context({"text.parse_math": False, "pdf.fonttype": 42}),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Glyph .* missing")
        styles = Styles(sweep)
        figures = [*dots(sweep, styles), *curves(sweep, styles), *graph_figures(sweep, styles)]
        figures += [
            (f"Ranks by {where}", critical_difference(test, styles)) for where, test in tests
        ]
        for index, (title, figure) in enumerate(figures):
            png = out / "figures" / f"{_stem(index, title)}.png"
            figure.savefig(png, dpi=130)
            figure.set_layout_engine("none")  # laid out already
            figure.savefig(png.with_suffix(".pdf"))
            pictures.append(
                (title, figure.get_figwidth(), base64.b64encode(png.read_bytes()).decode())
            )

    pages = jinja2.Environment(loader=jinja2.PackageLoader("ggae.report", "."), autoescape=True)
    page = pages.get_template("page.html").render(
        name=sweep.folder.resolve().name,
        counts=sweep.runs["status"].value_counts().to_dict(),
        factors=sweep.factors,
        seeds=sweep.runs["seed"].nunique(),
        stem=_stem,
        tables=tables,
        pictures=pictures,
    )
    (out / "report.html").write_text(page, "utf-8")


def markdown(table: Table) -> str:
    def text(cell: str) -> str:
        return re.sub(r"([\\`*_\[\]<>|&$~])", r"\\\1", cell).replace("\n", " ")

    rule = [":--" if index < table.labels else "--:" for index in range(len(table.header))]
    rows = [list(map(text, table.header)), rule, *(list(map(text, row)) for row in table.rows)]
    body = [f"| {' | '.join(row)} |" for row in rows] if table.rows else []
    return "\n".join([f"**{text(table.title)}**", "", *body, "", text(table.note)]).rstrip() + "\n"


def latex(table: Table) -> str:
    """Needs the booktabs package."""

    def row(cells: list[str]) -> str:
        return " & ".join(cell.translate(str.maketrans(_LATEX)) for cell in cells)

    columns = "l" * table.labels + "r" * (len(table.header) - table.labels)
    lines = [
        r"\begin{table}",
        r"\centering",
        rf"\caption{{{row([f'{table.title}. {table.note}'.strip()])}}}",
    ]
    lines += [
        rf"\begin{{tabular}}{{{columns}}}",
        r"\toprule",
        rf"{row(table.header)} \\",
        r"\midrule",
    ]
    lines += [rf"{row(cells)} \\" for cells in table.rows]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", r"\end{table}", ""])


def _stem(index: int, title: str) -> str:
    words = re.findall(r"[a-z0-9]+", title.partition(" (")[0].lower())
    return f"{index:02}_{'_'.join(words)[:60]}"
