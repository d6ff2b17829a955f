import signal

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from torch_geometric.utils import from_networkx

from ggae.data.graph import as_graph, simple_graph
from ggae.nodes import neighbourhoods
from ggae.nodes.datamodule import GraphDataModule
from ggae.nodes.gae import GAE
from ggae.nodes.neighbourhoods import Neighbourhoods
from ggae.runs.compose import compose_config
from ggae.runs.saver import Saver

ENCODERS = ["gcn", "sage", "gat", "linear"]
LINE = "model=gae dataset=sbm model.batch_size=200 trainer.max_epochs=3"


@pytest.fixture(scope="module")
def data():
    """With hubs and isolated nodes. The first feature is a node's number."""
    network = nx.barabasi_albert_graph(80, 3, seed=0)
    network.add_nodes_from([80, 81])
    graph = from_networkx(network)
    graph.x = torch.randn(82, 5, generator=torch.Generator().manual_seed(0))
    graph.x[:, 0] = torch.arange(82)
    return GraphDataModule(graph)


def gae_for(data, encoder="gcn", **settings):
    config = compose_config(["model=gae", f"encoder={encoder}"])
    return GAE.for_data(data, encoder=config["encoder"], decoder=config["decoder"], **settings)


def as_pairs(batch, index):
    return [tuple(sorted(pair)) for pair in batch.inputs.x[:, 0].long()[index].T.tolist()]


@pytest.mark.parametrize("encoder", ENCODERS)
def test_layer_by_layer_gives_the_vectors_of_the_whole_graph(encoder, data, monkeypatch):
    monkeypatch.setattr(neighbourhoods, "MESSAGES_AT_ONCE", 16)  # less than a hub's
    whole, batched = gae_for(data, encoder), gae_for(data, encoder, batch_size=8)
    monkeypatch.setattr(batched.encoder, "forward", None)
    torch.testing.assert_close(batched.embed(data.graph), whole.embed(data.graph))


@pytest.mark.parametrize("encoder", ENCODERS)
def test_with_all_neighbours_a_batch_sees_the_graph_without_its_edges(encoder, data):
    model = gae_for(data, encoder, batch_size=20, num_neighbors=[99, 99])
    batch = model.train_batch(data, 3)
    own = set(as_pairs(batch, batch.edge_label_index[:, : batch.num_edges]))
    rest = [edge for edge in data.split["train_edges"].tolist() if tuple(edge) not in own]
    expected = gae_for(data, encoder).embed(
        simple_graph(82, rest, node_values=data.graph.node_values)
    )
    seeds = batch.inputs.x[: batch.num_seeds, 0].long()
    torch.testing.assert_close(model.posterior(batch.inputs, batch.num_seeds)[0], expected[seeds])


def test_an_epoch_asks_for_each_training_edge_once_and_shows_no_other(data):
    model, edges = gae_for(data, batch_size=20, num_neighbors=[3, 2]), data.split["train_edges"]
    training, steps, epochs = set(map(tuple, edges.tolist())), model.num_batches(data), [[], []]
    for step in range(2 * steps):
        batch = model.train_batch(data, step)
        own = as_pairs(batch, batch.edge_label_index[:, : batch.num_edges])
        assert set(as_pairs(batch, batch.inputs.edge_index)) <= training - set(own)
        assert batch.inputs.edge_index[1].bincount().max() <= 3 and len(own) <= 20
        epochs[step // steps] += own
    assert sorted(epochs[0]) == sorted(epochs[1]) == sorted(training) and epochs[0] != epochs[1]


def test_neighbours_are_distinct_and_equally_likely():
    star = Neighbourhoods(as_graph(nx.star_graph(7)), np.arange(8))
    random, none = np.random.RandomState(0), np.empty((0, 2), int)
    drawn = np.array([star.sample(np.array([0]), [3], none, random).x[1:] for _ in range(700)])
    assert drawn.shape == (700, 3)
    assert np.bincount(drawn.ravel())[1:] == pytest.approx([300] * 7, abs=40)


def test_it_finds_the_blocks(train, results):
    (result,) = results(train(f"{LINE} trainer.max_epochs=8"))
    assert result["metrics"]["best/test_auc"] > 0.65 and result["metrics"]["best/probe_f1"] > 0.8


@pytest.mark.parametrize("step", [3, 12])
def test_it_resumes_within_an_epoch(step, train, results, tmp_path):
    def interrupt(saver, trainer, *rest, plain=Saver.on_train_batch_end):
        if trainer.global_step == step:
            signal.raise_signal(signal.SIGTERM)
        plain(saver, trainer, *rest)

    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit, match="143"):
        patch.setattr(Saver, "on_train_batch_end", interrupt)
        train(LINE, tmp_path)
    assert torch.load(tmp_path / "last.ckpt")["global_step"] == step
    resumed, whole = train(LINE, tmp_path), train(LINE)
    assert results(resumed)[0]["metrics"] == results(whole)[0]["metrics"]
    ours, theirs = (
        pd.read_csv(run / "metrics.csv")[["epoch", "val_auc"]] for run in (resumed, whole)
    )
    pd.testing.assert_frame_equal(ours, theirs)


def test_two_processes_give_one_run(start, results, train, tmp_path):
    ddp = "trainer=ddp trainer.accelerator=cpu trainer.devices=2"
    process = start(f"{LINE} {ddp} logger=csv hydra.run.dir=run", tmp_path)
    output, _ = process.communicate(timeout=200)
    assert process.returncode == 0, output
    (result,) = results(tmp_path)
    alone = torch.load(train(LINE) / "last.ckpt")["global_step"] // 3
    assert torch.load(tmp_path / "run" / "last.ckpt")["global_step"] == 3 * -(-alone // 2)
    assert result["metrics"]["best/test_auc"] > 0.6


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("model.num_neighbors=[5]", "Set model.batch_size"),
        ("model.batch_size=9 +encoder.cached=true", "cached=False"),
        ("trainer=ddp", "model.batch_size"),
    ],
)
def test_settings_that_clash_are_refused(words, message, train):
    with pytest.raises(SystemExit, match=message):
        train(f"model=gae dataset=karate {words}")


def test_a_batch_never_hides_most_of_the_graph(data):
    batch = gae_for(data, batch_size=10**6).train_batch(data, 0)
    assert batch.num_edges <= len(data.split["train_edges"]) / 4 + 1


def test_a_subclass_keeps_its_own_forward(data):
    model = gae_for(data, batch_size=8)

    class Normalised(type(model.encoder)):
        def forward(self, x, edge_index):
            return torch.nn.functional.normalize(super().forward(x, edge_index))

    model.encoder.__class__ = Normalised
    torch.testing.assert_close(model.embed(data.graph).norm(dim=1), torch.ones(82))
