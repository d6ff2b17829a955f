from itertools import product

import lightning
import networkx as nx
import numpy as np
import pytest
import torch
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

import ggae
from ggae.baselines.grale import GRALE
from ggae.baselines.matching import Dense, Sinkhorn, matched_losses
from ggae.baselines.pigvae import PIGVAE, Layer
from ggae.baselines.regae import ReGAE, breadth_first
from ggae.data.graph import as_graphs
from ggae.graphs.batches import PlainSample
from ggae.graphs.datamodule import CollectionDataModule, renumbered

# Four graphs of six nodes and four of seven. They have no symmetry, since PIGVAE's permuter gives
# symmetric nodes the same score.
_ASYMMETRIC = [
    graph
    for graph in nx.graph_atlas_g()[53:400]
    if nx.is_connected(graph) and len(list(nx.vf2pp_all_isomorphisms(graph, graph))) == 1
]
EIGHT = _ASYMMETRIC[:4] + _ASYMMETRIC[-4:]
RANDOM = as_graphs([nx.gnp_random_graph(n, 0.4, seed=n) for n in (1, 2, 4, 5, 8, 9, 13)])
TINY = {
    ReGAE: {"latent_dim": 16, "encoder_hidden": [64], "decoder_hidden": [64], "block_size": 2},
    PIGVAE: {"latent_dim": 16, "hidden_dim": 32, "mlp_hidden": 64, "heads": 1, "layers": 3},
    GRALE: {"latent_dim": 16, "node_dim": 16, "pair_dim": 16, "layers": 1, "heads": 2},
}
LEARNING = {
    ReGAE: (300, {"copies": 1, "lr": 0.01}),
    PIGVAE: (500, {"penalties": [{}], "dropout": 0, "lr": 0.005}),
    GRALE: (400, {"lr": 0.01}),
}


def memorising(graphs):
    return CollectionDataModule(
        graphs, split=dict.fromkeys(("train", "val", "test"), np.arange(len(graphs)))
    )


@pytest.mark.parametrize("kind", TINY)
def test_each_learns_eight_small_graphs_exactly(kind):
    """Two sizes only, so that the size alone cannot tell them apart."""
    data, (steps, settings) = memorising(EIGHT), LEARNING[kind]
    model = kind.for_data(data, batch_size=8, **TINY[kind], **settings)
    quiet = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
    lightning.Trainer(accelerator="cpu", max_epochs=steps, limit_val_batches=0, **quiet).fit(
        model, data
    )
    for graph, found in zip(EIGHT, model.graphs_from(model.encode(EIGHT)), strict=True):
        assert nx.is_isomorphic(graph, found.to_networkx())
    metrics = model.score(data)
    assert metrics["test_f1_matched" if kind.needs_matching else "test_f1"] == 1
    assert ("test_f1" in metrics) != kind.needs_matching
    assert (
        metrics.get("test_f1_swapped", metrics.get("test_f1_matched_swapped")) < 0.9
        and metrics["test_size_error"] == 0
    )


@pytest.mark.parametrize("kind", TINY)
def test_neither_padding_nor_numbering_changes_z(kind):
    model = kind.for_data(memorising(RANDOM), **TINY[kind])
    together = model.encode(RANDOM)
    alone = torch.cat([model.encode([graph]) for graph in renumbered(RANDOM)])
    torch.testing.assert_close(together, alone, atol=1e-5, rtol=0)
    assert torch.pdist(together).min() > 1e-4


def test_a_message_attends_to_those_that_arrive_at_its_first_node():
    torch.manual_seed(0)
    layer, n, differ = Layer(8, 8, 2, 0.0), 5, ~torch.eye(5, dtype=torch.bool)
    messages = torch.randn(1, n, n, 8, requires_grad=True)
    found = layer(messages, (differ[:, None] & differ)[None])
    found[0, 1, 3, 0].backward()
    read = messages.grad[0].abs().sum(-1).nonzero().tolist()
    assert read == [[0, 1], [1, 3], [2, 1], [4, 1]]


def test_regae_s_batched_recursion_equals_a_plain_loop():
    model, b = ReGAE(13, **TINY[ReGAE] | {"block_size": 4}), 4
    batch = model.collate([PlainSample(graph) for graph in RANDOM])
    z, expected = model.posterior(batch)[0], np.zeros((len(RANDOM), 3, 2))
    for graph, own, sums in zip(RANDOM, z, expected, strict=True):
        n, adjacency = graph.num_nodes, torch.tensor(graph.adjacency().toarray())

        def block(t, p, n=n, adjacency=adjacency):
            pairs = product(range(n - 1 - (t - 1 - p) * b, -99, -1)[:b], range(p * b, p * b + b))
            return torch.tensor([adjacency[i, j] if j < i else -1.0 for i, j in pairs])

        depth = max(-(-(n - 1) // b), 1)
        states = [torch.zeros(16)] * (depth + 1)
        for t in range(depth, 0, -1):
            states = [model.fold(states[p], states[p + 1], block(t, p)) for p in range(t)]
        torch.testing.assert_close(own, states[0])
        for t in range(1, (depth := -(-n // b)) + 1):
            firsts, seconds = [], []
            for p, state in enumerate(states):
                edges, mask, candidate, gate = model.decoder(state).split([16] * 4)
                updated = gate.sigmoid() * candidate + (1 - gate.sigmoid()) * state
                firsts, seconds = [*firsts, updated[:8]], [*seconds, updated[8:]]
                target = block(t, p)
                parts = edges[target == 1], -edges[target < 1], mask * (2 * (target >= 0) - 1)
                sums += [[-x.sigmoid().log().sum().item(), len(x)] for x in parts]
            ends = states[0], torch.cat([states[-1][8:], states[-1][:8]])
            last, first = (
                (out := net(end))[8:].sigmoid() * (out[:8] - end[:8]) + end[:8]
                for net, end in zip((model.last_border, model.first_border), ends, strict=True)
            )
            states = list(map(torch.cat, zip([*firsts, last], [first, *seconds], strict=True)))
        sums *= depth / sums[2, 1]
    terms = model.reconstruction_loss(z, batch)[1]
    found = [terms[name].mean().item() for name in ("edges", "non_edges", "mask")]
    assert found == pytest.approx(np.divide(*expected.sum(0).T), rel=1e-4)


def test_regae_s_order_is_breadth_first_by_falling_degree():
    network = nx.gnp_random_graph(30, 0.15, seed=1)
    order = breadth_first(as_graphs([network])[0], np.arange(30))
    by_degree = lambda nodes: sorted(nodes, key=lambda k: (-network.degree[k], k))  # noqa: E731
    root = by_degree(network)[0]
    tree = [node for _, node in nx.bfs_edges(network, root, sort_neighbors=by_degree)]
    assert order[: len(tree) + 1].tolist() == [root, *tree] and sorted(order) == list(range(30))


def test_grale_s_factored_loss_equals_the_four_index_sum():
    torch.manual_seed(0)
    n, slots = 3, 4
    exists, adjacency = torch.tensor([1.0, 1, 1, 0]), torch.rand(slots, slots).round()
    labels, edge_labels = torch.eye(2)[[0, 1, 1, 0]], torch.eye(3)[torch.randint(3, (4, 4))]
    truth = Dense(exists, labels, torch.rand(4, 2), adjacency, edge_labels, torch.rand(4, 4))
    guess, plan = Dense(*map(torch.randn_like, truth)), torch.rand(slots, slots)
    found = matched_losses(*(Dense(*(t[None] for t in d)) for d in (guess, truth)), plan[None])

    def over_nodes(field, loss, nodes=n):
        a, b = getattr(guess, field), getattr(truth, field)
        return (
            sum(plan[i, k] * loss(a[i], b[k]) for i in range(slots) for k in range(nodes)) / nodes
        )

    def over_pairs(field, loss):
        a, b = getattr(guess, field), getattr(truth, field)
        indices = product(range(slots), range(slots), range(n), range(n))
        return (
            sum(plan[i, k] * plan[j, m] * loss(a[i, j], b[k, m]) for i, j, k, m in indices) / n**2
        )

    def squared(a, b):
        return (a - b).square().sum()

    expected = {
        "existence": over_nodes("exists", binary_cross_entropy_with_logits, slots),
        "node_label": over_nodes("node_labels", cross_entropy),
        "neighbour_labels": over_nodes("neighbour_labels", squared) / 2**0.5,
        "adjacency": over_pairs("adjacency", binary_cross_entropy_with_logits),
        "edge_label": over_pairs("edge_labels", cross_entropy),
        "distance": over_pairs("distances", squared),
        "marginals": sum(x - x.log() - 1 for x in [*plan.sum(0), *plan.sum(1)]),
    }
    torch.testing.assert_close({name: value[0] for name, value in found.items()}, expected)


def test_sinkhorn_s_plan_is_near_a_permutation_and_agrees_with_its_hard_matching():
    torch.manual_seed(0)
    matcher, nodes, slots = Sinkhorn(8, 20), torch.randn(3, 20, 8), torch.randn(3, 20, 8)
    with torch.no_grad():
        plan, hard = matcher(nodes, slots), np.stack(matcher.assign(nodes, slots, [20] * 3))
    torch.testing.assert_close(
        torch.cat([plan.sum(1), plan.sum(2)]), torch.ones(6, 20), atol=0.1, rtol=0
    )
    assert np.mean(plan.argmax(2).numpy() == hard) > 0.5  # by chance, 0.05


@pytest.mark.parametrize("matcher", ["sinkhorn", "softsort"])
def test_grale_scores_a_graph_larger_than_its_slots(matcher):
    split = {"train": np.arange(4), "val": np.arange(4, 6), "test": np.arange(3, 7)}
    data = CollectionDataModule(RANDOM, split=split)
    model = GRALE.for_data(data, matcher=matcher, **TINY[GRALE])
    samples = model.samples(data, "test")
    found = model.matched_graphs(model.latents(samples), samples)
    assert model.slots == 5 and [graph.num_nodes for graph in found] == [5, 8, 9, 13]


@pytest.mark.parametrize("kind", [PIGVAE, GRALE])
def test_the_estimate_of_memory_is_near_what_autograd_keeps(kind):
    data, kept = memorising([nx.cycle_graph(40)]), {}
    model = kind.for_data(data, layers=2)

    def note(tensor):
        kept[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes()
        return tensor

    with torch.autograd.graph.saved_tensors_hooks(note, lambda tensor: tensor):
        encoded = model.trunk(model.collate(model.samples(data, "train")))
        model.reconstruction_loss(model.posterior(encoded)[0], encoded)
    assert 0.9 < kind.graph_memory(40, model.hparams) / sum(kept.values()) < 2


@pytest.mark.parametrize("name", ["pigvae", "grale"])
def test_a_graph_that_will_not_fit_is_refused_before_training(name, tmp_path, monkeypatch):
    monkeypatch.setattr("ggae.runs.checks.free_memory", lambda: 2**30)
    graphs = [*EIGHT, nx.path_graph(2000)]
    with pytest.raises(ggae.InputError, match=r"2,000 nodes.* 1 GiB.*max_nodes=\d{3},"):
        ggae.fit(graphs, f"model={name}", out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_divergences_and_tasks(train, evaluate, tmp_path):
    small = "dataset=families +dataset.max_nodes=12 dataset.limit=14 trainer.max_epochs=1"
    for name in ("regae", "grale"):
        with pytest.raises(SystemExit, match="no posterior"):
            train(f"model={name} {small} divergence=kl")
    small += " model.latent_dim=8 ++model.batch_size=16"
    sweep = train(f"-m model=regae,pigvae,grale {small} hydra/launcher=basic")
    folder = train(f"model=pigvae {small} divergence=tsallis q=0.5")
    assert "penalty" in (folder / "metrics.csv").read_text()
    for run in map(ggae.Run, [folder, *sweep.glob("model=*")]):
        assert len(run.decode(run.embed())) == 14 and len(run.interpolate(k=3)) == 3
    evaluate(sweep, f"out={tmp_path / 'report'}")
    assert "Test F1, matched to the input" in (tmp_path / "report" / "report.html").read_text()


def test_grale_decodes_labels(tmp_path):
    (tmp_path / "a.smi").write_text(
        "\n".join(["CCO", "CCN", "C=O", "CC#N", "COC", "NCO", "CCC", "CN", "CO", "OCO"])
    )
    words = ["model=grale", "model.attributes=decode", "model.layers=1", "trainer.max_epochs=1"]
    run = ggae.fit(tmp_path / "a.smi", *words, out=tmp_path / "run")
    for graph in run.decode(run.embed(), smiles=False):
        assert set(graph.node_label.tolist()) <= {6, 7, 8}
    assert len(run.decode(run.embed())) == 10
