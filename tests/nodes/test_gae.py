import lightning
import networkx as nx
import pytest
import torch
from torch_geometric.utils import from_networkx

from ggae.divergences import Penalty
from ggae.ggva.model import GGVA
from ggae.nodes.datamodule import GraphDataModule
from ggae.nodes.gae import GAE
from ggae.runs.compose import compose_config

QUIET = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}


def gae_for(data, *words, **settings):
    config = compose_config(["model=gae", *words])
    return GAE.for_data(data, encoder=config["encoder"], decoder=config["decoder"], **settings)


def first_step(model, data):
    """The loss of one step, which leaves its gradients in the weights."""
    trainer = lightning.Trainer(max_steps=1, limit_val_batches=0, accelerator="cpu", **QUIET)
    trainer.fit(model, data)
    return model.history[0][0]["loss"]


@pytest.mark.parametrize("penalty", [Penalty("kl", c=50), Penalty("tsallis", q=0.5, c=100)])
def test_with_ggvas_weights_it_has_ggvas_loss_and_gradients(penalty):
    graph = from_networkx(nx.gnm_random_graph(40, 90, seed=0))
    graph.x = torch.randn(40, 9, generator=torch.Generator().manual_seed(0))
    data = GraphDataModule(graph)
    ggva = GGVA.for_data(data, penalties=[penalty])
    gae = gae_for(data, penalties=[penalty], non_edges="fixed")
    hidden, heads = gae.encoder.convs

    def as_layers(get):
        return [
            get(ggva.hidden_weight)[0].T,
            get(ggva.hidden_bias)[0, 0],
            torch.cat([get(ggva.mu_weight), get(ggva.sigma_weight)], -1)[0].T,
            torch.cat([get(ggva.mu_bias), get(ggva.sigma_bias)], -1)[0, 0],
        ]

    weights = [hidden.lin.weight, hidden.bias, heads.lin.weight, heads.bias]
    for weight, value in zip(weights, as_layers(lambda weight: weight.data), strict=True):
        weight.data = value.clone()
    assert first_step(gae, data) == pytest.approx(first_step(ggva, data), rel=1e-5)
    torch.testing.assert_close([w.grad for w in weights], as_layers(lambda weight: weight.grad))


@pytest.mark.parametrize("encoder", ["gcn", "sage", "gat", "linear"])
def test_each_encoder_passes_messages_and_each_decoder_is_symmetric(encoder):
    graph = nx.gnm_random_graph(30, 60, seed=0)
    model = gae_for(GraphDataModule(graph), f"encoder={encoder}", "decoder=mlp")
    cut = graph.copy()
    cut.remove_edges_from(list(graph.edges(0)))
    assert not torch.allclose(model.embed(graph)[0], model.embed(cut)[0])
    z, pairs = model.embed(graph), torch.tensor([[0, 1], [2, 3]])
    torch.testing.assert_close(model.decoder(z, pairs), model.decoder(z, pairs.flip(0)))


def test_it_finds_the_blocks(train, results):
    (result,) = results(train("model=gae dataset=sbm trainer.max_epochs=60"))
    assert result["metrics"]["best/test_auc"] > 0.65 and result["metrics"]["best/probe_f1"] > 0.8


def test_warm_up_follows_max_steps():
    data = GraphDataModule(nx.karate_club_graph())
    model = gae_for(data, penalties=[Penalty("kl", c=1, warmup=0.5)])
    lightning.Trainer(max_steps=8, accelerator="cpu", **QUIET).fit(model, data)
    assert [row["penalty"] > 0 for row in model.history[0]] == [False] * 3 + [True] * 5
