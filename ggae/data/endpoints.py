"""Which two columns of a table are an edge's endpoints.

The rule: the columns named like source and target, or else the first two that are not named as
something else. The check: no other pair of columns may look much more like a graph.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from ggae.data.cells import counts_rows, matching
from ggae.data.column_names import (
    ITEMS,
    MEASURES,
    ROW_NUMBERS,
    SOURCES,
    TARGETS,
    USERS,
    plain,
    subject,
)
from ggae.data.table import Cells, Table
from ggae.errors import InputError

Pair = tuple[int, int]

_SAMPLE = 50_000  # rows
_MAX_COLUMNS = 24  # that are compared with each other
_FIRST = 1000  # rows that show what kind of values a column has
_MARGIN = 3  # another pair must share this many times the ids of the chosen one
_ENOUGH_ROWS = 20  # to tell a column that never repeats from one that just has not
_FEW_VALUES = 5  # a column with fewer holds relations or types
_FRACTION_OR_DATE = (
    r"^[+-]?\d*[.,]\d*[1-9]\d*$|^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4})([ T]|$)"
)
_UNIX_TIME = r"^1\d{9}(\d{3})?$"  # in seconds or milliseconds


@dataclass
class _Column:
    cells: Cells

    @cached_property
    def values(self) -> set[str]:
        return set(self.cells.unique().to_pylist()) - {""}

    @property
    def is_empty(self) -> bool:
        return pc.all(pc.equal(self.cells, "")).as_py()

    @cached_property
    def holds_measures(self) -> bool:
        return matching(self.cells, _FRACTION_OR_DATE).mean() > 0.5

    @cached_property
    def may_be_ids(self) -> bool:
        return not self.holds_measures and matching(self.cells, f"^$|{_UNIX_TIME}").mean() < 0.5

    @cached_property
    def is_odd(self) -> bool:
        """Nodes come back in many rows. Row ids never do, and a few relations do all the time."""
        count = len(self.values)
        is_extreme = count == len(self.cells) or count < _FEW_VALUES
        return not self.may_be_ids or (len(self.cells) >= _ENOUGH_ROWS and is_extreme)


class _Overlap(NamedTuple):
    shared: int  # values that both columns have
    jaccard: float  # their share of all the values
    loops: float  # the share of rows with the same value twice

    @property
    def is_like_a_graph(self) -> bool:
        """Two ratings from 1 to 5 share their values too, but often agree within a row."""
        shares_many = self.shared >= 100 or (self.shared > 1 and self.jaccard >= 0.25)
        return shares_many and self.loops < (0.5 if self.shared >= 10 else 0.1)


def named_pair(names: Sequence[str]) -> Pair | None:
    """`source` and `target` win over a `start` and an `end`, which may be dates."""
    words = [plain(name) for name in names]
    found = []
    for best, others in (("source", SOURCES), ("target", TARGETS)):
        columns = [k for k, word in enumerate(words) if word in others]
        if not columns:
            return None
        found.append(words.index(best) if best in words else columns[0])
    return found[0], found[1]


def names_two_kinds(first: str, second: str) -> bool:
    subjects = {subject(first), subject(second)}
    return bool(subjects & USERS and subjects & ITEMS)


def choose_endpoints(table: Table, taken: Collection[int] = ()) -> Pair:
    """Raises an error that suggests `dataset.columns` if the data speak against the rule."""
    named = named_pair(table.header or [])
    if named and _is_beyond_doubt(table, named):
        return named
    sample = table.sample(_SAMPLE)
    free = [
        k
        for k, name in enumerate(table.names[:_MAX_COLUMNS])
        if k not in taken and plain(name) not in MEASURES | ROW_NUMBERS
    ]
    columns = {k: _Column(sample.column(k)) for k in sorted({*free, *(named or ())})}
    columns = {k: column for k, column in columns.items() if not column.is_empty}
    if len(columns) < 2:
        raise _no_endpoints(table)
    first, second, *_ = columns
    chosen = named if named and set(named) <= columns.keys() else (first, second)
    if better := _better_pair(table, columns, chosen, is_named=chosen == named):
        raise InputError(
            f"{table.source}: columns {spoken(table, chosen)} do not look like the endpoints of "
            f"edges; {spoken(table, better)} may be. Choose with "
            f"{_setting(table, better)} or {_setting(table, chosen)}."
        )
    if columns[chosen[0]].holds_measures != columns[chosen[1]].holds_measures:
        raise _no_endpoints(table)
    return chosen


def _no_endpoints(table: Table) -> InputError:
    return InputError(
        f"{table.source} does not seem to have two columns of node ids. If it has, name the "
        "endpoints' columns source and target, or give them in dataset.columns."
    )


def spoken(table: Table, pair: Pair) -> str:
    return " and ".join(table.names[k] or str(k + 1) for k in pair)


def _is_beyond_doubt(table: Table, named: Pair) -> bool:
    """The header fits the rows, and has `source,target` side by side or begins with the pair."""
    if len(table.header or []) < table.usual_width:
        return False
    if [plain(name) for name in table.names[named[0] :][:2]] == ["source", "target"]:
        return True
    return set(named) == {0, 1} and all(
        _Column(table.first(_FIRST).column(k)).may_be_ids for k in named
    )


def _better_pair(
    table: Table, columns: dict[int, _Column], chosen: Pair, is_named: bool
) -> Pair | None:
    """Two columns that fit the endpoints much better than the chosen ones do."""
    if len(columns) == 2 or names_two_kinds(*(table.names[k] for k in chosen)):
        return None
    ours = _overlap(*(columns[k] for k in chosen))
    odd = [k for k in chosen if columns[k].is_odd]
    spare = [k for k, column in columns.items() if k not in chosen and not column.is_odd]

    # Another pair shares far more ids, or it stands before a `start` and an `end`.
    candidates = sorted([*(k for k in chosen if columns[k].may_be_ids), *spare])
    pairs = {pair: _overlap(*(columns[k] for k in pair)) for pair in combinations(candidates, 2)}
    for pair, theirs in sorted(pairs.items(), key=lambda item: -item[1].jaccard):
        is_first = is_named and max(pair) < min(chosen)
        is_better = theirs.shared > _MARGIN * ours.shared or (odd and theirs.jaccard > ours.jaccard)
        if theirs.is_like_a_graph and (is_first or is_better):
            return pair

    # Two kinds of node share no id, so there the columns are judged one by one.
    doubted = [] if ours.shared else odd
    if table.header and not is_named and counts_rows(table.first(_FIRST).column(chosen[0])):
        doubted = [chosen[0]]
    if not_ids := [k for k in doubted if not columns[k].may_be_ids]:
        doubted, spare = not_ids, [k for k in columns if k not in chosen and columns[k].may_be_ids]
    rest = [*(k for k in chosen if k not in doubted), *spare]
    return (min(rest[:2]), max(rest[:2])) if doubted and len(rest) >= 2 else None


def _overlap(a: _Column, b: _Column) -> _Overlap:
    shared = len(a.values & b.values)
    loops = np.asarray(pc.equal(a.cells, b.cells)).mean()
    return _Overlap(shared, shared / (len(a.values) + len(b.values) - shared), loops)


def _setting(table: Table, pair: Pair) -> str:
    """By name where the command line takes the names as they are, and else by position."""
    names = [table.names[k] for k in pair]
    if not all(name.isidentifier() and table.names.count(name) == 1 for name in names):
        names = [
            name if name.isdecimal() else str(k + 1) for k, name in zip(pair, names, strict=True)
        ]
    return f"dataset.columns=[{','.join(names)}]"
