"""The configs that ship with the package, which say what each stored name means."""

from pathlib import Path
from typing import Any

from hydra.utils import get_object
from omegaconf import OmegaConf

_PACKAGE = Path(__file__).parents[1]
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"


def shipped(group: str, name: object) -> Any:
    """The class or function behind a choice of `model` or `dataset`, or None if we have no such.

    A stored run is opened through this, so that it cannot name code to import.
    """
    for file in (CONF / group).glob("*.yaml"):
        if file.stem == name:
            config: Any = OmegaConf.load(file)
            return get_object(config.get(group, config)["_target_"])
    return None
