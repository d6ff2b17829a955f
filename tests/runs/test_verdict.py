import pytest

import ggae
from ggae.ggva.model import GGVA
from ggae.runs.verdict import verdict


def said(folder):
    return " ".join(verdict(ggae.Run(folder)))


def test_the_heuristic_is_the_best_on_validation_and_on_the_same_split(train, results):
    line = "dataset=ba seed=3 split.test=0.2"
    scores = "model.score=cn,aa,ra,l3,walk,popularity"
    found = results(train(f"-m hydra/launcher=basic {line} model=heuristic {scores}"))
    best = max(found, key=lambda result: result["metrics"]["best/val_mrr"])
    text = said(train(f"{line} divergence=none trainer.max_epochs=2"))
    score, theirs = best["config"]["model"]["score"], best["metrics"]["best/test_mrr"]
    assert f"the best heuristic's {theirs:.3f} (model=heuristic model.score={score})" in text
    assert "too few" not in text and "collapsed" not in text and "degrees" not in text


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("dataset=karate trainer.max_epochs=2", "7 test edges are too few"),
        ("dataset=sbm divergence=kl c=10000 trainer.max_epochs=80", "posterior has collapsed"),
    ],
)
def test_reasons_for_doubt(train, line, words):
    assert words in said(train(line))


def test_a_fall_back_to_degrees_is_named(train, monkeypatch):
    monkeypatch.setattr(GGVA, "max_identity", 100)
    assert "more than 100 nodes, so this model saw only their degrees" in said(
        train("dataset=sbm trainer.max_epochs=2")
    )
