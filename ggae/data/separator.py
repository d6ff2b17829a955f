"""Which character divides the cells of a text file."""

import csv
import re
from collections.abc import Sequence
from itertools import combinations, zip_longest
from statistics import mode

_SEPARATORS = ("\t", ";", ",", "|", " ")
_QUOTED = re.compile(r'(?<![^\t;,| \n])"(?:[^"]|"")*"(?=[\t;,| \n])')
_TWO_NUMBERS_FIRST = re.compile(r"\s*[\d.-]+\s+[\d.-]+(\s[\d.,\s-]*)?")
_LONGEST = 100_000  # characters of a line that are looked at


def find_layout(lines: Sequence[str], separator: str | None = None) -> tuple[str, int]:
    """The separator, unless it is given, and the usual number of cells.

    A space stands for any run of white space.
    """
    text = "".join(line[:_LONGEST].rstrip("\n") + "\n" for line in lines)
    unquoted = _QUOTED.sub("text", text).replace('"', "'").split("\n")[:-1]
    separator = separator or _find_separator(unquoted)
    return separator, mode(len(split_line(line, separator)) for line in unquoted) or 1


def split_line(line: str, separator: str) -> list[str]:
    """The cells of one line, up to the last that is not empty."""
    line = line[:_LONGEST].rstrip(f"{separator} \t\n")
    line = " ".join(line.split()) if separator == " " else line
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def _find_separator(lines: Sequence[str]) -> str:
    """The first separator that divides most lines.

    A later one wins if it divides all lines alike and the first does not: `a,b,x;y`, below the
    header `source,target,tags`, has commas.
    """
    widths = {s: [len(line.split(None if s == " " else s)) for line in lines] for s in _SEPARATORS}
    dividing = [s for s in _SEPARATORS if 2 * sum(w > 1 for w in widths[s]) >= len(lines)]
    if not dividing:
        return ","
    if min(widths[dividing[0]]) < 2:
        if f"{dividing[0]} " in lines[-1] and " " in dividing:  # `a, b` below a title of two words
            dividing.remove(" ")
        dividing.sort(key=lambda option: len(set(widths[option])) > 1)
    return " " if _is_spaced_numbers(lines, dividing[0]) else dividing[0]


def _is_spaced_numbers(lines: Sequence[str], separator: str) -> bool:
    """KONECT mixes tabs with spaces, and a weight may have a decimal comma.

    But `555 100` is one id if a header says so, or if two columns share such cells.
    """
    numeric = [_TWO_NUMBERS_FIRST.fullmatch(line) for line in lines]
    if not any(match and re.search(r"\d +\d", match[0]) for match in numeric):
        return False
    for match, line in zip(numeric[:10], lines, strict=False):
        if not match and separator in line and len(line.split()) != len(lines[-1].split()):
            return False
    columns = zip_longest(*(split_line(line, separator) for line in lines), fillvalue="")
    spaced = [cells for column in columns if (cells := {cell for cell in column if " " in cell})]
    return not any(a & b for a, b in combinations(spaced, 2))
