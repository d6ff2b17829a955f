"""Generated data sets. Each is the same for every seed of a run."""

from collections.abc import Iterator

import networkx as nx
import numpy as np

from ggae.data.graph import Graph, simple_graph


def block_model(nodes: int, blocks: int, within: float, between: float) -> Graph:
    """A stochastic block model, labelled by block. With within = between it is Erdős–Rényi."""
    block = np.arange(nodes) * blocks // nodes
    chance = np.where(block[:, None] == block, within, between)
    drawn = np.random.RandomState(0).random_sample((nodes, nodes)) < chance
    return simple_graph(nodes, np.argwhere(np.triu(drawn, 1)), node_labels=block)


def barabasi_albert(nodes: int, edges_per_node: int) -> Graph:
    return simple_graph(nodes, list(nx.barabasi_albert_graph(nodes, edges_per_node, seed=0).edges))


def karate() -> Graph:
    """Zachary's karate club (1977), labelled by faction."""
    club = nx.karate_club_graph()
    labels = [faction == "Officer" for _, faction in club.nodes(data="club")]
    return simple_graph(len(club), list(club.edges), node_labels=labels)


def families() -> list[Graph]:
    """Small graphs of five families, labelled by family. No two are isomorphic."""
    return [
        simple_graph(
            len(g), list(nx.convert_node_labels_to_integers(g).edges), target=np.array([k])
        )
        for k, g in _family_members()
    ]


def _family_members() -> Iterator[tuple[int, nx.Graph]]:
    for head in range(4, 12):
        for tail in range(1, 9):
            yield 0, nx.tadpole_graph(head, tail)
            yield 1, nx.lollipop_graph(head, tail)
            wheel = nx.wheel_graph(head + 1)
            nx.add_path(wheel, range(head, head + tail + 1))
            yield 2, wheel
    for rungs in range(3, 9):
        for tail in range(7):
            ladder = nx.ladder_graph(rungs)
            nx.add_path(ladder, range(2 * rungs - 1, 2 * rungs + tail))
            yield 3, ladder
    for bell in range(3, 8):
        for bar in range(8):
            yield 4, nx.barbell_graph(bell, bar)
