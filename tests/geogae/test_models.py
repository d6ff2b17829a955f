"""One contract for every graph-level model, then what is particular to each."""

import dataclasses

import lightning
import networkx as nx
import numpy as np
import pytest
import torch
from lightning.pytorch.plugins import MixedPrecision

import ggae
from ggae.data.generators import families
from ggae.data.graph import as_graph, simple_graph
from ggae.divergences import Penalty
from ggae.geogae import start
from ggae.geogae.batches import Batch
from ggae.geogae.datamodule import CollectionDataModule
from ggae.geogae.model import GeoGAE
from ggae.geogae.pca import CloudPCA
from ggae.geogae.plus import GeoGAEPlus
from ggae.graphs.batches import Batches, by_size
from ggae.graphs.metrics import compare

SMALL = {"token_dim": 16, "latent_dim": 24}
RICH = SMALL | {"attributes": "decode", "penalties": [Penalty("tsallis", 0.8, 1)]}
MODELS = {
    "geogae": (GeoGAE, SMALL),
    "geogae with everything": (GeoGAE, RICH | {"bundle": 3}),
    "plus": (GeoGAEPlus, SMALL),
    "plus with twins": (GeoGAEPlus, SMALL),
    "plus with everything": (GeoGAEPlus, RICH),
    "control": (CloudPCA, {"latent_dim": 24}),
}


def labelled(graph):
    graph, random = as_graph(graph), np.random.RandomState(0)
    size, count = graph.num_nodes, len(graph.edges)
    fields = {
        "node_labels": random.randint(2, size=size),
        "node_values": random.randint(2, size=size),
    }
    fields |= {"edge_labels": random.randint(2, size=count), "edge_values": np.ones(count)}
    return simple_graph(size, graph.edges, **fields)


@pytest.fixture(autouse=True)
def small_pool(monkeypatch):
    monkeypatch.setattr(start, "POOL_GRAPHS", 200)


def build(name):
    cliques = [nx.windmill_graph(a, b) for a in (2, 3, 4) for b in range(4, 9)]
    data = CollectionDataModule(
        [labelled(g) for g in (cliques if "twins" in name else families()[::9])], dim=4
    )
    kind, settings = MODELS[name]
    model = kind.for_data(data, **settings)
    generator = torch.Generator().manual_seed(0)
    for weight in model.parameters():  # or the corrections that start at zero would hide faults
        weight.data += 0.02 * torch.randn(weight.shape, generator=generator)
    assert model.hparams.get("twins", False) == ("twins" in name)
    return model.eval(), data


@pytest.mark.parametrize("name", MODELS)
def test_z_depends_on_neither_numbering_nor_batch(name):
    model, _ = build(name)
    shapes = [
        nx.cycle_graph(9),
        nx.star_graph(7),
        nx.grid_2d_graph(8, 7),
        nx.empty_graph(1),
        nx.petersen_graph(),
    ]
    graphs, random = list(map(labelled, shapes)), np.random.RandomState(0)
    z = model.encode([graph.to_data() for graph in graphs])
    assert torch.equal(
        model.encode([g.reordered(random.permutation(g.num_nodes)).to_networkx() for g in graphs]),
        z,
    )
    torch.testing.assert_close(
        torch.cat([model.encode([g]) for g in graphs]), z, atol=1e-3, rtol=1e-4
    )
    assert len(model.decode(z)) == 5


@pytest.mark.parametrize("name", ["geogae", "plus", "control"])
def test_strongly_regular_graphs_keep_their_z(samples, name):
    model, graphs = (
        build(name)[0],
        list(map(as_graph, ggae.read_graphs(samples / "sr251256.g6")[:3])),
    )
    order = np.random.RandomState(0).permutation(25)
    assert torch.equal(
        model.encode([graph.reordered(order) for graph in graphs]), model.encode(graphs)
    )


@pytest.mark.parametrize("name", MODELS)
def test_scoring_sees_only_z(name):
    model, data = build(name)
    twin = type(model)(**model.hparams)
    twin.load_state_dict(model.state_dict())
    guesses = twin.graphs_from(model.encode(data.part("test")).tolist())  # it never met a graph
    truths = [sample.graph for sample in model.samples(data, "test")]
    found, scores = compare(truths, guesses), model.score(data)
    assert (scores["test_f1"], scores["test_size_error"]) == (found["f1"], found["size_error"])


@pytest.mark.parametrize("name", MODELS)
def test_z_is_a_differentiable_function_of_the_tokens(name):
    model, data = build(name)
    batch = Batch.of(model.samples(data, "train")[:4], model.device)
    tokens = batch.tokens.clone().requires_grad_()
    model.posterior(dataclasses.replace(batch, tokens=tokens))[0].square().sum().backward()
    assert tokens.grad.isfinite().all() and tokens.grad[:, 0].abs().sum(1).min() > 0


@pytest.mark.parametrize("name", ["geogae with everything", "plus with everything"])
@pytest.mark.parametrize("bf16", [False, True])
def test_every_weight_gets_a_finite_gradient(name, bf16):
    model, data = build(name)
    batch = Batch.of(model.samples(data, "train")[:4], model.device)
    with torch.autocast("cpu", enabled=bf16):
        mu, log_sigma = model.posterior(batch)
        model.reconstruction_loss((mu + log_sigma.exp()).float(), batch)[0].sum().backward()
    assert all(w.grad is not None and w.grad.isfinite().all() for w in model.parameters())


@pytest.mark.parametrize("bundle", [1, 3])
@torch.no_grad()
def test_cached_decoding_equals_uncached(bundle):
    model = GeoGAE(dim=4, max_nodes=12, bundle=bundle, **SMALL)
    model.decoder_output[-1].bias[4::5] = -100  # never stop
    z, earlier = torch.linspace(-2, 2, 48).view(2, 24), torch.empty(2, 0, 4 * bundle)
    for _ in range(12 // bundle):
        balls = model.decoder_pass(z, earlier)[0]
        earlier = balls.reshape(2, -1, 4 * bundle)
    cached, sizes, _ = model.unroll(z)
    torch.testing.assert_close(cached, balls, atol=1e-5, rtol=1e-4)
    assert sizes.tolist() == [12, 12]


def test_class_tokens_do_not_see_each_other():
    model = GeoGAE(dim=4, max_nodes=9, token_dim=16, latent_dim=32, encoder_layers=1)
    before = model.encode([nx.path_graph(4)])
    model.class_tokens.data[1] += torch.arange(16.0)
    changed = ~torch.isclose(model.encode([nx.path_graph(4)]), before)[0]
    assert not changed[:16].any() and changed[16:].any()


@pytest.mark.parametrize("name", ["geogae with everything", "plus", "control"])
def test_test_graphs_do_not_shape_a_model(name):
    kind, settings = MODELS[name]
    data = CollectionDataModule([labelled(g) for g in families()[::9]], dim=4)
    swapped = [
        labelled(nx.wheel_graph(40)) if i in data.split["test"] else g
        for i, g in enumerate(data.graphs)
    ]
    a, b = (kind.for_data(d, **settings) for d in (data, CollectionDataModule(swapped, dim=4)))
    assert a.hparams == b.hparams
    torch.testing.assert_close(a.state_dict(), b.state_dict())


def test_each_pass_of_batches_takes_every_sample_once():
    model, data = build("geogae")
    samples = model.samples(data, "train")
    batches = Batches(samples, by_size(samples, 4), seed=0)
    second = [id(s) for step in range(len(batches)) for s in batches.at(len(batches) + step)]
    assert sorted(second) == sorted(map(id, samples))


def test_the_control_equals_scikit_learns_pca():
    from sklearn.decomposition import PCA

    data = CollectionDataModule(families(), dim=4)
    model = CloudPCA.for_data(data, latent_dim=6)
    train = model.samples(data, "train")
    expected = PCA(5, svd_solver="full").fit_transform(
        Batch.of(train, model.device).tokens.flatten(1).numpy()
    )
    np.testing.assert_allclose(model.latents(train)[:, 1:].abs(), np.abs(expected), atol=2e-3)


def test_geogae_learns(train, results):
    (result,) = results(
        train("model=geogae dataset.limit=120 trainer.max_epochs=25 model.lr=0.003")
    )
    assert result["metrics"]["best/test_f1"] > 0.5


def test_plus_beats_the_control_in_a_small_latent(train, results):
    plus, control = (
        results(train(f"{model} model.latent_dim=8"))[0]["metrics"]
        for model in (
            "model=geogae_plus trainer.max_epochs=2 model.token_dim=32",
            "model=cloud_pca",
        )
    )
    assert all(
        plus[f"best/{name}"] > control[f"best/{name}"] for name in ("test_f1", "test_f1_noisy")
    )


@pytest.mark.parametrize("name", ["geogae", "plus", "control"])
def test_z_and_the_decoded_graph_depend_on_more_than_the_size(name):
    model, _ = build(name)
    z = model.encode([nx.cycle_graph(9), nx.star_graph(8), nx.complete_graph(9)])
    assert torch.pdist(z).min() > 0.05
    batch = Batch.of(model.make_samples([as_graph(nx.cycle_graph(9))] * 2), model.device)
    if model.trains:  # and the decoder reads z
        model.noise = torch.Generator().manual_seed(0)
        own, other = (model.reconstruction_loss(z[[k, k]], batch)[0][0] for k in (0, 1))
        assert abs(own - other) > 1e-3


def test_later_passes_read_the_decoders_own_output():
    model, data = build("geogae")
    batch, read = Batch.of(model.samples(data, "train")[:2], model.device), []
    model.decoder_input.register_forward_hook(lambda _, inputs, out: read.append(inputs[0]))
    model.reconstruction_loss(model.posterior(batch)[0], batch)
    assert len(read) == 3 and not any(torch.allclose(read[0], later) for later in read[1:])


@pytest.mark.parametrize("precision", ["32-true", "bf16-mixed"])
def test_a_stock_trainer_with_max_steps_gets_a_schedule_and_a_warm_up(precision):
    data = CollectionDataModule(families()[::9], dim=4)
    model = GeoGAE.for_data(data, **SMALL, penalties=[Penalty("kl", c=1, warmup=0.5)])
    quiet = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
    trainer = lightning.Trainer(max_steps=8, accelerator="cpu", precision=precision, **quiet)
    trainer.fit(model, data)
    rates = [model.lr_factor(step) for step in range(8)]
    assert rates == sorted(rates, reverse=True) and 0 < rates[-1] < 0.02
    assert all(row["penalty"] > 0 and "val_f1" in row for row in model.history[0])


def test_gradients_are_unscaled_before_they_are_clipped():
    data = CollectionDataModule(families()[::9], dim=4)
    model = GeoGAE.for_data(data, **SMALL)
    scaling = MixedPrecision("16-mixed", "cpu", torch.amp.GradScaler("cpu", init_scale=8))
    quiet = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
    settings = {"max_steps": 1, "limit_val_batches": 0, "gradient_clip_val": 0.01}
    lightning.Trainer(accelerator="cpu", plugins=[scaling], **settings, **quiet).fit(model, data)
    norm = torch.nn.utils.get_total_norm([weight.grad for weight in model.parameters()])
    assert float(norm) == pytest.approx(0.01, rel=1e-3)


@pytest.mark.parametrize("side", ["encoder_output", "decoder_output"])
def test_each_correction_of_plus_learns_to_lower_the_loss(side):
    data = CollectionDataModule(families()[::9], dim=4)
    model = GeoGAEPlus.for_data(data, token_dim=16, latent_dim=6, penalties=[Penalty("kl")])
    batch = Batch.of(model.samples(data, "train"), model.device)
    optimizer, losses = torch.optim.Adam(getattr(model, side).parameters(), 0.01), []
    for _ in range(8):
        optimizer.zero_grad()
        losses.append(model.reconstruction_loss(model.posterior(batch)[0], batch)[0].mean())
        losses[-1].backward()
        optimizer.step()
    assert losses[-1] < 0.98 * losses[0]
