"""Node-link JSON, as NetworkX and D3 write it."""

from pathlib import Path
from typing import Any

from ggae.data.files import read_json
from ggae.data.parsed import GraphBuilder, Parsed
from ggae.errors import InputError

_ID_KEYS = ("id", "key", "name")


def parse_node_link(path: Path) -> Parsed:
    found = read_json(path)
    content: Any = found if isinstance(found, dict) else {}
    nodes, links = content.get("nodes"), content.get("links", content.get("edges"))
    if not _is_list_of_objects(nodes) or not _is_list_of_objects(links, "source", "target"):
        raise InputError(
            f'{path} is not node-link JSON, which has a list "nodes" of objects, and a list '
            '"links" or "edges" of objects with "source" and "target".'
        )
    key = next((key for key in _ID_KEYS if _is_list_of_objects(nodes, key)), None)
    ids = [str(node[key] if key else position) for position, node in enumerate(nodes)]
    ends = [_end(link[side], key) for link in links for side in ("source", "target")]

    # D3 gives positions in the list of nodes, unless the nodes have ids that the links use.
    are_positions = all(type(end) is int and 0 <= end < len(ids) for end in ends)
    if are_positions and (key != "id" or not set(map(str, ends)) <= set(ids)):
        ids = ids if len(set(ids)) == len(ids) else [str(k) for k in range(len(ids))]
        ends = [ids[end] for end in ends]
    if unknown := set(map(str, ends)) - set(ids):
        raise InputError(f'{path}: a link names {min(unknown)!r}, which is not among the "nodes".')
    if len(set(ids)) < len(ids):
        raise InputError(f"{path}: two nodes have the same {key}.")

    graph = GraphBuilder(path)
    for name, node in zip(ids, nodes, strict=True):
        graph.add_node(name, _attributes(node, "id"))
    for source, target, link in zip(ends[::2], ends[1::2], links, strict=True):
        graph.add_edge(str(source), str(target), _attributes(link, "source", "target", "key"))
    return graph.finish("node-link JSON")


def _is_list_of_objects(items: Any, *keys: str) -> bool:
    return isinstance(items, list) and all(
        isinstance(item, dict) and all(key in item for key in keys) for item in items
    )


def _end(value: Any, key: str | None) -> Any:
    """D3's simulation replaces a link's ends with the nodes themselves."""
    return value.get(key or "index") if isinstance(value, dict) else value


def _attributes(item: dict[str, Any], *own: str) -> dict[str, Any]:
    return {k: v for k, v in item.items() if k not in own and not isinstance(v, list | dict)}
