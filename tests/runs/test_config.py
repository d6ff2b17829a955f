import pytest
import torch

from ggae.runs.catalogue import CONF
from ggae.runs.checks import check
from ggae.runs.compose import compose_config


def choices(group):
    return sorted(file.stem for file in (CONF / group).glob("*.yaml") if file.stem != "custom")


def composed(*overrides):
    return compose_config(overrides)


@pytest.mark.parametrize(
    "group",
    [
        "model",
        "encoder",
        "decoder",
        "callbacks",
        "divergence",
        "arm",
        "trainer",
        "logger",
        "ablation",
        "experiment",
        "tuned",
    ],
)
def test_every_choice_composes_and_passes_the_checks(group):
    for choice in choices(group):
        model = ["model=geogae"] if group in ("trainer", "ablation") else []
        pair = (
            "model={} dataset={} ++dataset.path=x".format(*choice.split("_", 1)).split()
            if group == "tuned"
            else []
        )
        config = composed(*model, *(pair or [f"{group}={choice}"]))
        check(config)
        assert config["model"]["name"] in choices("model")


def test_defaults_follow_the_model_and_the_data_and_yield_to_the_command_line():
    assert composed("dataset=karate")["trainer"]["max_epochs"] == 300
    assert composed("dataset=karate", "trainer.max_epochs=7")["trainer"]["max_epochs"] == 7
    config = composed("model=geogae")
    assert (config["dataset"]["name"], config["divergence"]) == ("families", {"name": "none"})
    model = composed("model=geogae", "dataset=reddit_binary")["model"]
    assert (model["latent_dim"], model["token_dim"], model["bundle"]) == (1728, 144, 4)
    assert composed("model=ggva_plus", "arm=renyi_0.5")["divergence"]["name"] == "renyi"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("q=0", "q must be greater than 0"),
        ("-m q=0.5,-1", "q must be greater than 0"),
        ("c=-1", "c must be"),
        ("q=half", "q must be a valid number"),
        ("warmup=2", "warmup is a share"),
        ("modle.lr=1", "modle"),
        ("dataset=corra", "corra"),
        ("model.lr=0", "model.lr must be"),
        ("model=geogae dataset=karate", "takes a collection"),
        ("-m dataset=karate,families", "takes one graph"),
        ("arm=kl q=0.5", "An arm sets"),
        ("dataset=graph_file", "needs dataset.path"),
        ("dataset.nodes=6", "too small"),
        ("model=geogae model.attributes=decode", "no node or edge attributes"),
        ("model=geogae model.encoder_heads=5", "multiple"),
        ("model=cloud_pca divergence=kl", "no posterior"),
        ("-m model=geogae trainer=ddp", "single runs"),
        ("encoder=sage", "belongs to model=gae"),
        ("model=gae encoder=custom", "needs .*encoder._target_"),
        ("model=gae encoder=custom encoder._target_=nowhere.E", "Cannot import nowhere"),
        ("model=gae +encoder.depth=3", "encoder: cannot build.*depth"),
        ("model=gae decoder=custom decoder._target_=torch.nn.ReLU", "decoder: cannot build"),
        ("divergence=custom divergence._target_=torch.add", r"shape \(..., d\) to"),
        ("model._target_=json.JSONDecoder", "is no model"),
        ("+callbacks.mine._target_=json.JSONDecoder", "no Lightning Callback"),
    ],
)
def test_bad_input_gets_one_message_and_leaves_nothing(train, tmp_path, line, message):
    with pytest.raises(SystemExit, match=message):
        train(line, tmp_path / "out")
    assert not list(tmp_path.iterdir())


def test_a_missing_gpu_is_named(train, monkeypatch):
    for kind in ("CUDAAccelerator", "MPSAccelerator"):
        monkeypatch.setattr(f"ggae.runs.build.{kind}.is_available", lambda: False)
    with pytest.raises(SystemExit, match="needs a GPU"):
        train("trainer=gpu")


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("model", choices("model"))
def test_every_model_trains_on_a_gpu(train, results, model):
    assert results(train(f"model={model} trainer=a100 trainer.max_epochs=2"))[0]["status"] == "ok"


@pytest.mark.parametrize("line", ["q=-1", "-m q=0.5,x", "model.lr=fast", "-m model.lrr=1,2"])
def test_a_bad_config_is_refused_without_torch(start, tmp_path, line):
    process = start(line, tmp_path, before="import sys; sys.modules['torch'] = None")
    output, _ = process.communicate(timeout=60)
    assert output.startswith("Error: ") and "torch" not in output
    assert not list(tmp_path.glob("*/*"))
