import lightning
import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from torch_geometric.nn import GCNConv
from torch_geometric.utils import from_networkx

from ggae.ggva.datamodule import GraphDataModule
from ggae.ggva.model import GGVA
from ggae.ggva.plus import GGVAPlus


@pytest.mark.parametrize("density", [0.1, 1.0])
def test_the_encoder_and_its_gradient_equal_pygs(density):
    torch.manual_seed(0)
    graph = from_networkx(nx.gnm_random_graph(40, 70, seed=0))
    graph.x = torch.randn(40, 9) * (torch.rand(40, 9) < density)
    data = GraphDataModule(graph)
    model, seen = GGVA.for_data(data), data.training_graph.to_data().edge_index
    layers = {"hidden": GCNConv(9, 32), "mu": GCNConv(32, 16), "sigma": GCNConv(32, 16)}
    for name, layer in layers.items():
        layer.lin.weight.data = getattr(model, f"{name}_weight").data[0].T.clone()
        layer.bias.data = getattr(model, f"{name}_bias").data.normal_(std=0.1)[0, 0].clone()
    hidden, batch = layers["hidden"](graph.x, seen).relu(), model.train_batch(data)
    mu, log_sigma = layers["mu"](hidden, seen), layers["sigma"](hidden, seen)
    ours = model.posterior(batch.inputs)
    torch.testing.assert_close((ours[0][0], ours[1][0]), (mu, log_sigma))
    (mu[batch.train.first] * mu[batch.train.second]).sum(1).square().sum().backward()
    batch.train.dots(ours[0]).square().sum().backward()
    expected = layers["hidden"].lin.weight.grad.T
    torch.testing.assert_close(model.hidden_weight.grad[0], expected, rtol=1e-4, atol=1e-4)


def test_every_precision_of_a_stock_trainer_gives_float32_weights():
    found = []
    for precision in ("32-true", "bf16-mixed", "bf16-true"):
        data = GraphDataModule(nx.karate_club_graph())
        model = GGVA.for_data(data)
        quiet = {"logger": False, "enable_checkpointing": False, "accelerator": "cpu"}
        lightning.Trainer(max_epochs=3, precision=precision, **quiet).fit(model, data)
        found.append(model.mu_weight)
    assert torch.equal(found[0], found[1]) and torch.equal(found[0], found[2])


def test_a_seed_fixes_the_metrics_and_q_one_is_the_kl(train, results):
    lines = ["divergence=kl", "divergence=kl", "divergence=tsallis q=1", "divergence=kl seed=1"]
    a, b, c, d = (results(train(f"{line} trainer.max_epochs=15"))[0]["metrics"] for line in lines)
    assert a == b == c != d


def test_the_best_checkpoint_has_the_best_validation_score(train, results):
    run = train("trainer.max_epochs=40")
    metrics, history = results(run)[0]["metrics"], pd.read_csv(run / "metrics.csv")
    assert metrics["best/val_auc"] == pytest.approx(history["val_auc"].max())


def test_warm_up_is_zero_and_then_rises(train):
    penalty = pd.read_csv(train("divergence=kl warmup=0.5 trainer.max_epochs=20") / "metrics.csv")[
        "penalty"
    ]
    assert (penalty[:6] == 0).all() and (penalty[6:] > 0).all()


def test_without_a_divergence_there_is_no_kl(train, results):
    metrics = results(train("divergence=none trainer.max_epochs=3"))[0]["metrics"]
    assert "final/test_auc" in metrics and not {"final/kl", "final/sigma"} & metrics.keys()


def test_plus_keeps_less_as_the_weight_rises(train, results):
    line = "-m model=ggva_plus model.latent_dim=32 c=0.1,1,10,100 trainer.max_epochs=60"
    found = results(train(line))
    found.sort(key=lambda result: result["config"]["c"])
    nats = [result["metrics"]["final/kl"] for result in found]
    assert nats == sorted(nats, reverse=True) and nats[0] > 2 * nats[-1]


def test_the_generated_graphs_and_the_benchmarks_train(mirror, train, results):
    names = "sbm,ba,er,karate,cora,citeseer,pubmed,celegans,celegans_neural,power,euroroad"
    found = results(train(f"-m hydra/launcher=basic dataset={names} trainer.max_epochs=2"))
    sizes = {
        r["data"]["name"]: (r["data"]["nodes"], r["data"]["edges"]) for r in found if not r["error"]
    }
    assert (
        len(sizes) == 11 and sizes["citeseer"] == (3327, 4552) and sizes["pubmed"] == (19717, 44324)
    )


def test_cora_reproduces_the_paper(mirror, train, results):
    paper = {"kl": (10.13, 0.859), "renyi": (10.79, 0.860), "tsallis": (112.99, 0.864)}
    for result in results(train("-m dataset=cora divergence=kl,renyi,tsallis q=0.5")):
        nats, area = paper.pop(result["config"]["divergence"]["name"])
        assert result["metrics"]["final/kl"] == pytest.approx(nats, rel=0.15)
        assert result["metrics"]["best/test_auc"] == pytest.approx(area, abs=0.04)
    assert not paper


def test_plus_is_asked_only_about_edges_that_its_encoder_does_not_see():
    data = GraphDataModule(nx.gnm_random_graph(40, 120, seed=0))
    model = GGVAPlus.for_data(data, hidden_edges=0.25)
    inputs, pairs = model.lesson(model.train_batch(data), np.random.RandomState(0))
    seen = (inputs.adjacency @ torch.eye(40)[None])[0].triu(1) > 0
    assert not seen[pairs.first, pairs.second].any()
    assert (pairs.num_edges, int(seen.sum())) == (26, 102 - 26)


def test_plus_gives_all_rows_one_length_and_mixes_hops():
    graph = from_networkx(nx.gnm_random_graph(30, 60, seed=0))
    graph.x = torch.randn(30, 5, generator=torch.Generator().manual_seed(0))
    model = GGVAPlus.for_data(GraphDataModule(graph), hops=2, latent_dim=4)
    rows = torch.nn.functional.normalize(graph.x @ model.projection[0])
    step = GCNConv(4, 4, bias=False)
    step.lin.weight.data = torch.eye(4)
    once = step(rows, graph.edge_index)
    torch.testing.assert_close(model.embed(graph), rows + once + step(once, graph.edge_index))
