"""What a paper would call our data sets, models and their variants. Others go by their key."""

from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

_DATA_SETS = {
    "aids": "AIDS",
    "ba": "Barabási–Albert",
    "celegans": "C. elegans metabolic",
    "celegans_neural": "C. elegans neural",
    "citeseer": "CiteSeer",
    "collab": "COLLAB",
    "cora": "Cora",
    "er": "Erdős–Rényi",
    "euroroad": "Euroroad",
    "families": "Families",
    "imdb_binary": "IMDB-BINARY",
    "karate": "Karate",
    "mutag": "MUTAG",
    "power": "Power",
    "pubmed": "PubMed",
    "qm9": "QM9",
    "reddit_binary": "REDDIT-BINARY",
    "sbm": "SBM",
    "synthetic_new": "SYNTHETICnew",
}
_MODELS = {
    "cloud_pca": "Cloud PCA",
    "gae": "GAE",
    "geogae": "GeoGAE",
    "geogae_plus": "GeoGAE+",
    "ggva": "GGVA",
    "ggva_plus": "GGVA+",
    "grale": "GRALE",
    "heuristic": "Heuristic",
    "link_ranker": "Link ranker",
    "pigvae": "PIGVAE",
    "regae": "ReGAE",
    "seqgae": "SeqGAE",
    "wl": "WL counts",
}
_DIVERGENCES = {"kl": "KL", "renyi": "Rényi", "tsallis": "Tsallis"}
_VARIANTS = {
    "encoder": {"gcn": "GCN", "sage": "GraphSAGE", "gat": "GAT", "linear": "linear encoder"},
    "decoder": {"dot": "inner product", "mlp": "MLP decoder"},
    "arm": {"none": "no divergence"},
    "score": {
        "cn": "common neighbours",
        "aa": "Adamic–Adar",
        "ra": "resource allocation",
        "l3": "L3",
        "walk": "lazy walk",
    },
}
_FILE_DATA_SETS = ("graph_file", "collection_file")


def data_set_name(dataset: Mapping[str, Any]) -> str:
    """From a config's `dataset`. A user's data goes by its file's name, unless they gave it one."""
    name = str(dataset["name"])
    if name not in _FILE_DATA_SETS:
        return _DATA_SETS.get(name, name)
    return "your data" if dataset["path"] == "<memory>" else PurePath(dataset["path"]).name or name


def model_name(model: Mapping[str, Any]) -> str:
    """From a config's `model`. A user's class goes by its own name."""
    name, target = str(model["name"]), model["_target_"]
    if not target.startswith("ggae.") and name in ("custom", *_MODELS):
        return target.rpartition(".")[2]
    return _MODELS.get(name, name)


def arm_name(divergence: str, q: float | None) -> str:
    name = _DIVERGENCES.get(divergence, divergence)
    return name if q is None else f"{name} {q:g}"


def variant_name(key: str, value: Any) -> str:
    """
    >>> variant_name("encoder", "sage"), variant_name("model.non_edges", "fresh")
    ('GraphSAGE', 'non edges: fresh')
    """
    key, value = key.removeprefix("model."), str(value)
    if key in _VARIANTS:
        return _VARIANTS[key].get(value, value)
    if key == "ablation":
        return value.replace("_", " ")
    if key.endswith("._target_"):
        return value.rpartition(".")[2]
    return f"{key.replace('_', ' ')}: {value}"


def flattened(config: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """A config by the keys of the command line.

    >>> flattened({"model": {"lr": 0.1}, "seed": 0})
    {'model.lr': 0.1, 'seed': 0}
    """
    flat: dict[str, Any] = {}
    for key, value in config.items():
        is_group = isinstance(value, Mapping)
        flat |= flattened(value, f"{prefix}{key}.") if is_group else {f"{prefix}{key}": value}
    return flat
