"""From the ids in a file to node numbers, in an order that does not depend on the file's."""

import logging
from collections.abc import Sequence
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ggae.data.cells import GAPS, is_among, matching
from ggae.data.limits import MAX_ID_LENGTH, check_counts
from ggae.data.table import Cells
from ggae.data.threads import threaded_map
from ggae.errors import InputError

log = logging.getLogger(__name__)

_CELLS_A_BUCKET = 2**17
_MAX_BUCKETS = 32
_SAMPLE = 1000  # ids
_STRAYS = 0.1  # words among numbers, as a share of the ids, that are still a slip
_FLOAT = r"^-?\d+(\.0+|(\.\d+)?[eE]\+\d\d)$"
_ROUNDED = r"^\d(\.\d{1,5})?E\+(0[5-9]|[1-9]\d)$"  # a spreadsheet's 1.23457E+11


def numbered(source: object, columns: Sequence[Cells]) -> tuple[np.ndarray, np.ndarray]:
    """The number of each cell, column after column, and the ids by number. No cell may be empty.

    Shorter ids come first, which puts whole numbers in their own order.
    """
    codes, ids = _factorize([chunk for column in columns for chunk in column.chunks if len(chunk)])
    check_counts(source, nodes=len(ids))
    if pc.any(pc.match_substring(ids, ".")).as_py():
        codes, ids = _without_float_damage(source, codes, ids)
    if (longest := pc.max(pc.utf8_length(ids)).as_py()) > MAX_ID_LENGTH:
        raise InputError(f"{source}: a node id is longer than {MAX_ID_LENGTH} characters.")
    warn_of_lookalikes(f"{source}: the ids", ids)
    _warn_of_strays(source, ids)
    order = _sorted_order(pc.utf8_lpad(ids.cast(pa.large_string()), longest, "\0"))
    numbers = np.empty(len(ids), np.int32)
    numbers[order] = np.arange(len(ids))
    return numbers[codes], _as_array(ids.take(order), longest)


def warn_of_lookalikes(what: str, names: pa.StringArray) -> None:
    """Distinct names such as Bob and BOB, or 7 and 7.0, are more often a slip than meant."""
    is_ascii = pc.all(pc.string_is_ascii(names)).as_py()
    keys = pc.ascii_lower(names) if is_ascii else pc.utf8_lower(pc.utf8_normalize(names, "NFKC"))
    if pc.any(pc.match_substring(keys, ".")).as_py():
        keys = pc.replace_substring_regex(keys, r"\.0?$", "")
    if keys.equals(names):
        return
    codes = keys.dictionary_encode().indices.to_numpy()
    if (counts := np.bincount(codes)).max() > 1:
        first, second = names.filter(codes == counts.argmax())[:2].to_pylist()
        log.warning("%s %r and %r look alike, and are kept apart.", what, first, second)


def _factorize(chunks: list[pa.StringArray]) -> tuple[np.ndarray, pa.StringArray]:
    """A code for each cell, and the distinct cells by code.

    One hash table of a million ids misses the processor's cache at every look-up. So cells are
    first dealt into buckets by their bytes, and each bucket has a small table of its own.
    """
    starts = np.cumsum([0, *map(len, chunks)]).tolist()
    count = min(starts[-1] // _CELLS_A_BUCKET + 1, _MAX_BUCKETS)

    def deal(chunk: pa.StringArray) -> list[np.ndarray]:
        """For each bucket, the positions of its cells in the chunk."""
        keys = _byte_sums(chunk) % count
        order = np.argsort(keys, kind="stable").astype(np.int32)
        return np.split(order, np.bincount(keys, minlength=count).cumsum()[:-1])

    def encode(bucket: tuple[np.ndarray, ...]) -> tuple[pa.DictionaryArray, np.ndarray]:
        cells = pa.concat_arrays(list(map(pc.array_take, chunks, bucket)))
        return cells.dictionary_encode(), np.concatenate(list(map(np.add, bucket, starts)))

    buckets = zip(*threaded_map(deal, chunks), strict=True)
    codes, distinct = np.empty(starts[-1], np.int32), list[pa.StringArray]()
    for encoded, positions in threaded_map(encode, buckets):
        codes[positions] = encoded.indices.to_numpy() + sum(map(len, distinct))
        distinct.append(encoded.dictionary)
    return codes, pa.concat_arrays(distinct)


def _sorted_order(keys: pa.LargeStringArray) -> np.ndarray:
    """As `argsort`. The keys below a median and the others are sorted in two threads."""
    sample = keys.take(np.arange(0, len(keys), len(keys) // _SAMPLE + 1)).sort()
    is_low = np.asarray(pc.less(keys, sample[len(sample) // 2]))
    halves = np.flatnonzero(is_low), np.flatnonzero(~is_low)
    ordered = threaded_map(lambda half: half[pc.array_sort_indices(keys.take(half))], halves)
    return np.concatenate(list(ordered))


def _as_array(ids: pa.StringArray, width: int) -> np.ndarray:
    """NumPy's text is UTF-32 of a fixed width, which needs no Python string for each id."""
    padded = pc.utf8_rpad(ids.cast(pa.large_string()), width, "\0")
    end = np.frombuffer(padded.buffers()[1], np.int64)[len(ids)]
    return np.array(str(padded.buffers()[2][:end], "utf-8")).reshape(1).view(f"U{width}")


def _byte_sums(cells: pa.StringArray) -> np.ndarray:
    _, offsets, content = cells.buffers()
    bounds = np.frombuffer(offsets, np.int32, len(cells) + 1, 4 * cells.offset)
    return np.add.reduceat(
        np.frombuffer(content, np.uint8, bounds[-1]), bounds[:-1], dtype=np.uint8
    )


def _without_float_damage(
    source: object, codes: np.ndarray, ids: pa.StringArray
) -> tuple[np.ndarray, pa.StringArray]:
    """Where all ids are whole numbers and only some are written as floats, `2.0` is `2`."""
    if (is_rounded := matching(ids, _ROUNDED)).any():
        raise InputError(
            f"{source}: the id {ids[is_rounded.argmax()].as_py()} is a long number that a "
            "spreadsheet has rounded. Format the column as text, and save it again."
        )
    is_float, is_plain = matching(ids, _FLOAT), matching(ids, r"^-?\d+$")
    if not is_plain.any() or not (is_float | is_plain | is_among(ids, GAPS)).all():
        return codes, ids
    numbers = [Decimal(text) for text in ids.filter(is_float).to_pylist()]
    if any(number != int(number) for number in numbers):
        return codes, ids
    whole = pa.array([str(int(number)) for number in numbers], pa.string())
    merged = pc.replace_with_mask(ids, is_float, whole).dictionary_encode()
    return merged.indices.to_numpy()[codes], merged.dictionary


def _warn_of_strays(source: object, ids: pa.StringArray) -> None:
    """Ids are text, and NA is one. Among numbers it more likely marks a missing value."""
    is_number = pc.ascii_is_decimal(pc.ascii_ltrim(ids, "-"))
    if 0 < is_number.false_count <= _STRAYS * len(ids):
        stray = ids.filter(pc.invert(is_number))[0].as_py()
        log.warning("%s: %r is a node, though most ids are whole numbers.", source, stray)
