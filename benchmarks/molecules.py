"""What a run on molecules is good for, each figure beside a plain alternative.

python benchmarks/molecules.py RUN [SAMPLES]

The Fréchet ChemNet distance needs `pip install fcd-torch`, and at least 5,000 test molecules.
"""

import json
import sys

import numpy as np
import pandas as pd
from rdkit import Chem
from rdkit.Chem import Crippen, rdFingerprintGenerator
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score

import ggae
from ggae.data.chemistry import to_smiles
from ggae.data.graph import as_graphs
from ggae.graphs.sampling import molecule_shares

SIZES = [0, 10, 20, 30, 40, 150]
FCD_MOLECULES, MAX_TRAIN = 5000, 20_000


def by_size(run: ggae.Run) -> None:
    details = json.loads((run.folder / "details.json").read_text())
    returned = pd.Series(details["test_isomorphic"]).groupby(pd.cut(details["test_sizes"], SIZES))
    print("test molecules that come back, by atoms:\n", returned.agg(["count", "mean"]).to_string())


def morgan_ridge(run: ggae.Run, smiles: dict[str, list[str]]) -> None:
    """On counts of radius 2, with the penalty chosen on the validation molecules."""
    generator = rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=2048)
    x, y = {}, {}
    for part, texts in smiles.items():
        rows = [generator.GetCountFingerprintAsNumPy(Chem.MolFromSmiles(text)) for text in texts]
        x[part] = np.array(rows, np.float32)
        y[part] = np.array([graph.target[0] for graph in run.data.part(part)[: len(rows)]])
    ridges = [Ridge(penalty).fit(x["train"], y["train"]) for penalty in np.logspace(-1, 2, 7)]
    best = max(ridges, key=lambda ridge: ridge.score(x["val"], y["val"]))
    theirs, ours = r2_score(y["test"], best.predict(x["test"])), run.metrics["best/probe_score"]
    print(f"R²: probe {ours:.3f}, Morgan counts {theirs:.3f}")


def midpoints(run: ggae.Run, test: list[str]) -> None:
    z = run.embed(test[:1000]).to_numpy()
    found = run.decode((z + np.roll(z, 1, 0)) / 2)
    print(f"valid midpoints: {np.mean([smiles is not None for smiles in found]):.3f}")


def log_p_of_sought(run: ggae.Run, train: list[str]) -> None:
    """Meaningful where the run's target is RDKit's logP."""
    sought, known = (
        [Crippen.MolLogP(Chem.MolFromSmiles(smiles)) for smiles in part]
        for part in (run.sample(100, towards="high"), train)
    )
    print(f"logP: {len(sought)} sought {np.mean(sought):.2f}, ", end="")
    print(f"90th percentile of training {np.percentile(known, 90):.2f}")


if __name__ == "__main__":
    opened, count = ggae.Run(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 10_000
    parts = {
        part: [to_smiles(graph) for graph in opened.data.part(part)[:MAX_TRAIN]]
        for part in ("train", "val", "test")
    }
    by_size(opened)
    samples = as_graphs(opened.sample(count, smiles=False))
    print(molecule_shares(samples, opened.data.part("train")))
    midpoints(opened, parts["test"])
    if len(parts["test"]) >= FCD_MOLECULES:
        from fcd_torch import FCD

        fcd, drawn = FCD(n_jobs=1), [smiles for smiles in map(to_smiles, samples) if smiles]
        reference = fcd.precalc(parts["test"][:FCD_MOLECULES])
        for name, molecules in (("samples", drawn), ("training molecules", parts["train"])):
            print(f"FCD of {name}: {fcd(gen=molecules[:FCD_MOLECULES], pref=reference):.2f}")
    morgan_ridge(opened, parts)
    target = json.loads((opened.folder / "result.json").read_text())["config"]["dataset"]["target"]
    if target.lower() == "logp":
        log_p_of_sought(opened, parts["train"])
