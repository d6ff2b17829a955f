"""The words by which columns are known, and how a user's name finds a column."""

import re
from collections.abc import Sequence

from ggae.data.phrases import listed
from ggae.errors import InputError

Column = str | int  # a name, or a position counted from 1


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


SOURCES = _words(
    "source src from head start origin sourceid fromid srcnid fromnodeid fromnode sourcenode "
    "node1 nodea id1 vertex1"
)
TARGETS = _words(
    "target dst to tail end destination dest targetid toid dstnid tonodeid tonode targetnode "
    "node2 nodeb id2 vertex2"
)
IDS = _words("id node nodeid index vertex name")
ROW_NUMBERS = _words("row rowid rownumber rowname unnamed0") | {""}
MEASURES = _words("weight rating score time timestamp date datetime")
USERS = _words(
    "user customer client buyer shopper reviewer viewer listener reader visitor "
    "author actor student patient member"
)
ITEMS = _words(
    "item movie film product book song track artist album game video article business "
    "restaurant recipe anime asin isbn sku paper course tag"
)
_ROLES = _words("sender receiver recipient caller callee follower followee citing cited")
HEADER_WORDS = SOURCES | TARGETS | IDS | MEASURES | USERS | ITEMS | _ROLES


def plain(name: str) -> str:
    """A column's name without case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", name.casefold())


def subject(name: str) -> str:
    """What a column of ids is about.

    >>> subject("movieId"), subject("User name"), subject("id")
    ('movie', 'user', 'id')
    """
    return re.sub(r"(?<=.)(id|idx|index|name|title|no|number)$", "", plain(name))


def is_header_word(name: str) -> bool:
    return plain(name) in HEADER_WORDS or subject(name) in USERS | ITEMS | _ROLES


def is_id_name(name: str) -> bool:
    """Such as `id`, `row`, `key`, `new_id` or `userId`, but not `paid`."""
    is_suffixed = re.search(r"[\W_](?i:id|idx|key)$|[a-z](Id|ID)$", name)
    return plain(name) in IDS | ROW_NUMBERS | {"key", "userid", "uid"} or bool(is_suffixed)


def matches(names: Sequence[str], wanted: str) -> list[int]:
    """The columns of exactly this name or, if there is none, of nearly this name."""
    exact = [k for k, name in enumerate(names) if name == wanted]
    return exact or [k for k, name in enumerate(names) if plain(name) == plain(wanted) != ""]


def find_column(source: object, names: Sequence[str], wanted: Column) -> int:
    found = matches(names, str(wanted))
    if len(found) > 1:
        raise InputError(
            f"{source}: {wanted!r} could be column {found[0] + 1}, {names[found[0]]!r}, or "
            f"column {found[1] + 1}, {names[found[1]]!r}. Give its exact name or its position."
        )
    if found:
        return found[0]
    if isinstance(wanted, int) and 1 <= wanted <= len(names):
        return wanted - 1
    hint = " Positions count from 1." if isinstance(wanted, int) else ""
    raise InputError(f"{source} has no column {wanted!r}. It has {listed(names)}.{hint}")
