"""GraphML and GEXF, of any version, with nested nodes and edges of any direction.

Both are read here because igraph skips nested graphs and garbles `&`, and NetworkX knows only
some namespaces and refuses mixed directions.
"""

import io
from collections import Counter
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, iterparse

from ggae.data.files import read_bytes
from ggae.data.parsed import GraphBuilder, Parsed
from ggae.data.phrases import amount

_NUMBER_TYPES = ("int", "integer", "long", "short", "byte", "float", "double")


class _Attribute(NamedTuple):
    name: str
    type: str
    default: str | None

    def value(self, text: str) -> Any:
        if self.type == "boolean":
            return text.strip().lower() in ("true", "1", "yes")
        if self.type in _NUMBER_TYPES:
            return float(text) if text.strip() else None
        return text


def parse_graphml(path: Path) -> Parsed:
    graph, skipped = GraphBuilder(path), Counter[str]()
    declared: dict[str, dict[str, _Attribute]] = {"node": {}, "edge": {}}
    for element, is_first_graph in _elements(path, "graphml"):
        tag = element.tag
        if tag == "key":
            name, kind = element.get("attr.name", element.attrib["id"]), element.get("attr.type")
            for owner in (
                declared.keys() if element.get("for", "all") == "all" else [element.get("for")]
            ):
                if owner in declared and not element.get("yfiles.type"):  # yEd's drawings
                    attribute = _Attribute(name, kind or "string", element.findtext("default"))
                    declared[owner][element.attrib["id"]] = attribute
        elif not is_first_graph:
            skipped["further graph"] += tag == "graph"
        elif tag == "hyperedge":
            skipped["hyperedge"] += 1
        elif tag in declared:
            given = {data.get("key", ""): data.text or "" for data in element if data.tag == "data"}
            _add(graph, element, _values(declared[tag], given))
    return graph.finish(
        "GraphML", [f"skipped {amount(n, what)}" for what, n in skipped.items() if n]
    )


def parse_gexf(path: Path) -> Parsed:
    graph = GraphBuilder(path)
    declared: dict[str, dict[str, _Attribute]] = {"node": {}, "edge": {}}
    further = 0
    for element, is_first_graph in _elements(path, "gexf"):
        tag = element.tag
        if not is_first_graph:
            further += tag == "graph"
        elif tag == "attributes":
            for child in element.iterfind("attribute"):
                key, kind = child.attrib["id"], child.get("type", "string")
                attribute = _Attribute(child.get("title", key), kind, child.findtext("default"))
                declared[element.get("class", "node")][key] = attribute
        elif tag in declared:
            given = {  # GEXF 1.0 says `id` for `for`. Of values that change in time, the last holds
                value.get("for") or value.get("id", ""): value.get("value", "")
                for values in element
                for value in values
                if value.tag == "attvalue"
            }
            own = ("label", "pid") if tag == "node" else ("label", "weight", "start", "timestamp")
            values = {name: element.get(name) for name in own if name in element.attrib}
            _add(graph, element, values | _values(declared[tag], given))
    return graph.finish("GEXF", [f"skipped {amount(further, 'further graph')}"] if further else [])


def _elements(path: Path, root: str) -> Iterator[tuple[Element, bool]]:
    """Each element as it ends, without its namespace, and whether it is in the first graph."""
    depth, graphs = 0, 0
    local_name = cache(lambda tag: tag.rpartition("}")[2])
    events = iterparse(io.BytesIO(read_bytes(path)), ("start", "end"))
    if (found := local_name(next(events)[1].tag)) != root:
        raise ValueError(f"it begins with <{found}>, not <{root}>")
    for event, element in events:
        tag = element.tag = local_name(element.tag)
        if tag == "graph":  # a nested one is part of the one around it
            graphs += event == "start" and not depth
            depth += 1 if event == "start" else -1
        if event == "end" and (tag != "graph" or not depth):
            yield element, graphs == 1
            if tag in ("node", "edge"):
                element.clear()


def _values(declared: dict[str, _Attribute], given: dict[str, str]) -> dict[str, Any]:
    if not declared:
        return {}
    texts = ((attribute, given.get(key, attribute.default)) for key, attribute in declared.items())
    return {attribute.name: attribute.value(text) for attribute, text in texts if text is not None}


def _add(graph: GraphBuilder, element: Element, values: dict[str, Any]) -> None:
    try:
        if element.tag == "node":
            graph.add_node(element.attrib["id"], values)
        else:
            graph.add_edge(element.attrib["source"], element.attrib["target"], values)
    except KeyError as error:
        raise ValueError(f"one <{element.tag}> has no {error}") from error
