"""A run records the code that trained it, and opens with no other code unawares."""

import collections
import importlib
import sys
import types

import pytest
import torch

import ggae
from ggae.runs import fit
from ggae.runs.provenance import code_record

ENCODER = """
import torch

class Encoder(torch.nn.Linear):
    def __init__(self, in_channels, out_channels):
        super().__init__(in_channels, out_channels)

    def forward(self, x, edge_index):
        return 1 * super().forward(x)
"""
WORDS = ("model=gae", "encoder=custom", "encoder._target_=edited.Encoder", "trainer.max_epochs=1")


@pytest.fixture
def file(tmp_path, monkeypatch):
    (tmp_path / "edited.py").write_text(ENCODER)
    monkeypatch.syspath_prepend(tmp_path)
    yield tmp_path / "edited.py"
    sys.modules.pop("edited", None)


def test_an_edit_counts_once_it_is_loaded(file, results, tmp_path, monkeypatch, capsys):
    def recorded(name):
        ggae.fit("karate", *WORDS, out=tmp_path / name)
        return results(tmp_path / name)[0]["code"]["outside"]["edited.Encoder"]["sha256"]

    with monkeypatch.context() as patch:
        patch.setattr(fit, "keep_data", lambda *_: file.write_text("half an ed("))
        first = recorded("edited while it trains")
    file.write_text(ENCODER.replace("1 *", "-10 *"))
    assert recorded("edited, not reloaded") == first
    assert "has changed" not in capsys.readouterr().err
    importlib.reload(sys.modules["edited"])
    assert recorded("reloaded") != first
    ggae.load(tmp_path / "edited, not reloaded", trust=["edited"])
    assert "edited.Encoder has changed since" in capsys.readouterr().err
    with pytest.raises(ggae.InputError, match="names of modules"):
        ggae.load(tmp_path / "reloaded", trust=[sys.modules["edited"]])


def test_a_class_without_a_file_is_known_by_its_methods(monkeypatch):
    def hash_of(source):
        monkeypatch.setitem(sys.modules, "cells", notebook := types.ModuleType("cells"))
        exec(source, vars(notebook))
        return code_record({"_target_": "cells.Encoder"})["outside"]["cells.Encoder"]["sha256"]

    assert hash_of(ENCODER) == hash_of(f"\n\n{ENCODER}") != hash_of(ENCODER.replace("1 *", "2 *"))


def test_a_checkpoint_cannot_hide_an_import_path(train):
    run = train("dataset=karate model=gae trainer.max_epochs=1")
    stored = torch.load(run / "best.ckpt")
    settings = collections.OrderedDict(stored["hyper_parameters"])
    settings["encoder"] = {"_target_": "planted.Encoder"}
    settings.values = collections.OrderedDict  # called, it yields nothing
    torch.save(stored | {"hyper_parameters": settings}, run / "best.ckpt")
    with pytest.raises(ggae.InputError, match=r"trust=\[planted\]"):
        ggae.load(run)
