"""Lists and amounts as the readers' messages word them."""

from collections.abc import Sequence


def listed(items: Sequence[object], most: int = 12) -> str:
    """
    >>> listed("abcd", most=2)
    'a, b and 2 more'
    """
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(map(str, items[:most])) + more


def amount(count: int, noun: str) -> str:
    """
    >>> amount(1, "edge"), amount(1200, "edge")
    ('1 edge', '1,200 edges')
    """
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
