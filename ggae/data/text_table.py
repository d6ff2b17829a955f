"""Delimited text as users save it: any common separator, comments, empty rows and a title."""

import csv
import gzip
import io
import logging
import re
import unicodedata
import zlib
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from ggae.errors import InputError

log = logging.getLogger(__name__)

MAX_BYTES = 2**30
_SEPARATORS = ("\t", ";", ",", "|", " ")
_SAMPLE = 200


@dataclass(frozen=True)
class TextTable:
    path: Path
    cells: pd.DataFrame  # stripped strings, "" where missing; the index is the line number
    comment: list[str]  # the last comment before the first row, if it has a word for each column
    separator: str

    def refuse(self, wrong: pd.Series, cause: str) -> None:
        if wrong.any():
            raise InputError(f"{self.path}, line {wrong.idxmax()}: {cause}.")


def read_bytes(path: Path) -> bytes:
    """The file, unpacked if its name ends in .gz."""
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
            content = file.read(MAX_BYTES + 1) if path.stat().st_size <= MAX_BYTES else None
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(
            f"Cannot read {path}: {getattr(error, 'strerror', None) or error}."
        ) from error
    if content is None or len(content) > MAX_BYTES:
        raise InputError(f"{path} holds more than 1 GiB, which is the limit for a file.")
    if not content.strip():
        raise InputError(f"{path} is empty.")
    return content


def read_text(path: Path) -> str:
    try:
        return composed(io.TextIOWrapper(io.BytesIO(read_bytes(path)), "utf-8-sig").read())
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise InputError(
            f"{path}, line {line}: this is not UTF-8 text. Save it as UTF-8."
        ) from error


def composed(text: str) -> str:
    """An accent is the same whether it was saved with its letter or after it."""
    return unicodedata.normalize("NFC", text)


def warn_of_lookalikes(what: str, names: Iterable[str]) -> None:
    """Distinct names such as Bob and BOB, or 7 and 7.0, are more often a slip than meant."""
    seen: dict[str, str] = {}
    for name in names:
        key = unicodedata.normalize("NFKC", name).casefold().removesuffix(".0").rstrip(".")
        if (other := seen.setdefault(key, name)) != name:
            log.warning("%s %r and %r look alike, and are kept apart.", what, other, name)
            return


def suffix_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_table(path: Path) -> TextTable:
    text = read_text(path)
    if "\0" in text:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.")
    if text.rstrip().endswith("}"):  # NetworkX ends each edge with a dictionary of attributes
        text = re.sub(r"(?m)(?<=[ \t,;])\{.*\}$", "{}", text)
    lines = text.split("\n")
    numbers = [n for n, line in enumerate(lines) if line.strip(' \t,;|"')]
    comments = [n for n in numbers if lines[n].lstrip().startswith(("#", "%"))]
    numbers = sorted(set(numbers).difference(comments)) if comments else numbers
    if not numbers and not comments:
        raise InputError(f"{path} is empty.")
    separator, width = _layout([lines[n] for n in (numbers or comments)[-_SAMPLE:]])
    _refuse_rows_like_comments(path, lines, comments, separator, width)
    if not numbers:
        raise InputError(f"{path} has only comments.")
    above = [n for n in comments if n < numbers[0]]
    comment = _fields(lines[above[-1]].lstrip("#% \t"), separator) if above else []
    rows = [lines[n] for n in numbers]
    del lines, text
    most = max(len(row.split()) if separator == " " else row.count(separator) + 1 for row in rows)
    try:
        cells = pd.read_csv(
            io.StringIO("\n".join(rows)),
            sep=r"\s+" if separator == " " else separator,
            names=range(most),
            index_col=False,
            dtype=object,
            na_filter=False,
            skipinitialspace=True,
        )
    except pd.errors.ParserError as error:
        raise InputError(f"{path} is not a table: a quotation mark is not closed.") from error
    # A quoted cell may hold line breaks, so that a row takes several lines.
    spans = 1 if len(cells) == len(rows) else 1 + sum(cells[c].str.count("\n") for c in cells)
    cells.index = (np.array(numbers) + 1)[np.cumsum(np.broadcast_to(spans, len(cells))) - spans]
    cells = cells.map(str.strip)
    cells = cells.loc[:, (cells != "").any()]
    cells.columns = range(cells.shape[1])
    return TextTable(path, cells, comment if len(comment) == cells.shape[1] else [], separator)


def to_numbers(cells: pd.DataFrame, separator: str) -> np.ndarray:
    """NaN where a cell is no number. Beside semicolons, a comma is a decimal point."""
    flat = pd.Series(cells.to_numpy().ravel(), dtype=object)
    flat = flat.str.replace(",", ".") if separator == ";" else flat
    return pd.to_numeric(flat, errors="coerce").to_numpy(float).reshape(cells.shape)


def plain(name: str) -> str:
    """A column's name without case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", name.casefold())


def _fields(line: str, separator: str) -> list[str]:
    line = " ".join(line.split()) if separator == " " else line
    return [
        cell.strip()
        for cell in next(
            csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True), []
        )
    ]


def _layout(lines: list[str]) -> tuple[str, int]:
    """The first separator that divides most lines, and their usual number of cells."""
    is_spaced = any(re.fullmatch(r"[\d.\s-]*\d +\d[\d.,\s-]*", line[:200]) for line in lines[1:])
    for separator in (" ",) if is_spaced else _SEPARATORS:  # KONECT mixes tabs and spaces
        widths = [sum(map(bool, _fields(line, separator))) for line in lines]
        divided = [width for width in widths if width > 1]
        if 2 * len(divided) >= len(widths):
            return separator, Counter(divided).most_common(1)[0][0]
    return ",", 1


def _refuse_rows_like_comments(
    path: Path, lines: list[str], comments: list[int], separator: str, width: int
) -> None:
    """`#python,#rust` may be an edge between two hashtags."""
    for number in comments:
        line = lines[number].strip()
        cells = _fields(line, separator)
        names = {plain(cell) for cell in cells} & HEADER_WORDS
        if re.match(r"[#%]\w", line) and len(cells) == width > 1 and not names:
            raise InputError(
                f"{path}, line {number + 1}: this could be a comment or a row. Put a space after "
                f"{line[0]} for a comment, or put an id that begins with it in quotation marks."
            )


SOURCES = {"source", "src", "from", "head", "start", "origin", "sourceid", "fromid", "srcnid"}
SOURCES |= {"fromnodeid", "fromnode", "sourcenode", "node1", "nodea", "id1", "vertex1"}
TARGETS = {
    "target",
    "dst",
    "to",
    "tail",
    "end",
    "destination",
    "dest",
    "targetid",
    "toid",
    "dstnid",
}
TARGETS |= {"tonodeid", "tonode", "targetnode", "node2", "nodeb", "id2", "vertex2"}
IDS = {"id", "node", "nodeid", "index", "vertex", "name"}
HEADER_WORDS = SOURCES | TARGETS | IDS
