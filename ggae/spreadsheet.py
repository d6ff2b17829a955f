"""CSV files in which users' text stays text."""

import csv
import logging
import operator
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from ggae.atomic import replacing

log = logging.getLogger(__name__)

_FORMULA = re.compile(r"'*\s*[=+\-@\t\r]")
_NUMBER = re.compile(r"[+-]?\d+(\.\d*)?")


def guarded(cell: Any) -> Any:
    """An apostrophe goes before text that a spreadsheet would run as a formula."""
    is_risky = isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell)
    return f"'{cell}" if is_risky else cell


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    with replacing(path) as scratch, scratch.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(map(guarded, header))
        changed = False
        for row in rows:
            writer.writerow(cells := [guarded(cell) for cell in row])
            changed = changed or any(map(operator.is_not, cells, row))
    if changed:
        log.warning("%s: text that begins with =, +, - or @ has an apostrophe in front.", path.name)
