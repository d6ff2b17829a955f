"""Tables as LaTeX that compiles with pdflatex and fits the page, whatever their text."""

import re
import unicodedata

from ggae.report.tables import ABSENT, Table

LINE_CHARACTERS = 105  # a line of these shrinks to a legible size; wider tables are cut in blocks
PAGE_ROWS = 36
CELL_CHARACTERS = 36  # a longer cell is broken into lines
_COLUMN_GAP = 2  # characters
_CONTINUED = r"\addtocounter{table}{-1}\caption[]{Continued.}"

_SYMBOLS = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "[": "{[}",
    "*": "{*}",
    "±": r"$\pm$",
    "×": r"$\times$",
    "−": "$-$",
    "–": "--",
    "²": "$^2$",
    "†": r"$^\dagger$",
    "χ": r"$\chi$",
    "σ": r"$\sigma$",
    "μ": r"$\mu$",
}
_OWN_LETTERS = "ßæÆøØłŁœŒ"
# The combining accents that LaTeX's default font encoding has.
_ACCENTS = set("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327")


def latex(table: Table) -> str:
    """One float, or for a table longer than a page several under one number."""
    blocks = _blocks(table)
    step = max(PAGE_ROWS // len(blocks), 1)
    caption = escaped(f"{table.title or table.name.capitalize()}. {table.note}".strip())
    label = re.sub(r"[^a-z0-9]+", "-", table.name.lower())
    lines = [r"% Needs \usepackage{booktabs,graphicx}"]
    for start in range(0, len(table.rows), step):
        lines += [
            r"\begin{table}[htbp]",
            r"\centering\small",
            _CONTINUED if start else rf"\caption{{{caption}}}\label{{tab:{label}}}",
            r"\medskip",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            *_tabular(table, range(len(table.rows))[start : start + step], blocks),
            r"\end{table}",
        ]
    return "\n".join([*lines, ""])


def _tabular(table: Table, rows: range, blocks: list[list[int]]) -> list[str]:
    width = max(map(len, blocks))
    lines = [rf"\begin{{tabular}}{{{'l' * table.labels}{'r' * (width - table.labels)}}}"]
    for columns in blocks:
        padding = [""] * (width - len(columns))
        lines.append(r"\toprule" if columns is blocks[0] else r"\midrule")
        lines += [_line([*(escaped(table.header[k]) for k in columns), *padding]), r"\midrule"]
        lines += [_line([*(_cell(table, row, k) for k in columns), *padding]) for row in rows]
    return [*lines, r"\bottomrule", r"\end{tabular}}"]


def escaped(text: str) -> str:
    """A character that pdflatex has no glyph for is written as its code point.

    >>> print(escaped("Erdős_1 ± 图"))
    Erdős\\_1 $\\pm$ U+56FE
    """
    return "".join(map(_character, unicodedata.normalize("NFC", " ".join(text.split()))))


def _character(character: str) -> str:
    if character in _SYMBOLS:
        return _SYMBOLS[character]
    letter, *accents = list(unicodedata.normalize("NFD", character))
    is_latin = letter.isascii() and _ACCENTS.issuperset(accents) and character < "\u0180"
    is_known = character.isprintable() and (is_latin or character in _OWN_LETTERS)
    return character if is_known else f"U+{ord(character):04X}"


def _cell(table: Table, row: int, column: int) -> str:
    text = table.rows[row][column]
    if column >= table.labels and text != ABSENT:
        text = re.sub(r"^-", "−", text)
    is_long = len(text) > CELL_CHARACTERS
    text = (
        rf"\parbox[t]{{15em}}{{\raggedright {escaped(text)}\strut}}" if is_long else escaped(text)
    )
    return rf"\textbf{{{text}}}" if (row, column) in table.bold else text


def _line(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"


def _blocks(table: Table) -> list[list[int]]:
    """The columns of each of the fewest equal parts that fit a line. Each repeats the labels."""
    columns = zip(table.header, *table.rows, strict=True)
    widths = [min(max(map(len, cells)), CELL_CHARACTERS) + _COLUMN_GAP for cells in columns]
    labels, figures = list(range(table.labels)), range(table.labels, len(widths))
    blocks = [labels]
    room = max(LINE_CHARACTERS, 2.2 * sum(widths[: table.labels]))  # or it would be mostly labels
    for count in range(1, len(figures) + 1):
        size = -(-len(figures) // count)
        blocks = [[*labels, *figures[k : k + size]] for k in range(0, len(figures), size)]
        if size <= 2 or all(sum(widths[k] for k in block) <= room for block in blocks):
            break
    return blocks
