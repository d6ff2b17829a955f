"""Ids on the command line stay text: Hydra would read 1_2 as 12, and refuse CC(=O)O."""

import re

from ggae.runs.compose import quoted

_KEYS = ("task.nodes", "task.between")
_ITEM = re.compile(r"""\s*('(?:\\.|[^'])*'|"(?:\\.|[^"])*"|(?:\\,|[^,])+)""")
_HYDRAS_OWN = re.compile(r"""^['"]|^\$\{|\\[ ,]""")  # quoted, interpolated or escaped already


def with_quoted_ids(argument: str) -> str:
    """
    >>> print(with_quoted_ids("task.nodes=[1_2, +44,'a,b',C[NH3+]]"))
    task.nodes=['1_2','+44','a,b','C[NH3+]']
    >>> print(with_quoted_ids("run=sweep/q=0.5_7f3a"))
    run='sweep/q=0.5_7f3a'
    """
    key, _, value = argument.partition("=")
    if key in ("run", "out") and "=" in value and "\\=" not in value:  # as a job's folder has
        return f"{key}={_as_text(value)}"
    if key.lstrip("+") not in _KEYS or value in ("", "null"):
        return argument
    if value.startswith("[") and value.endswith("]"):
        return f"{key}=[{','.join(_as_text(item.strip()) for item in _ITEM.findall(value[1:-1]))}]"
    return f"{key}={_as_text(value)}"


def _as_text(item: str) -> str:
    return item if _HYDRAS_OWN.search(item) else quoted(item)
