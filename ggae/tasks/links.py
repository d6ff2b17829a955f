"""`task=links`: `Run.links`, as CSV."""

from pydantic import PositiveInt

from ggae.data.column_names import Column
from ggae.report.tables import Table, number
from ggae.spreadsheet import write_csv
from ggae.tasks.request import Outcome, Request

SHOWN = 10


def links(
    request: Request,
    k: PositiveInt,
    nodes: str | int | list[str | int] | None,
    kind: str | None,
    pairs: str | None,
    input: str | None,
    features: str | list[str] | None,
    header: bool | None,
    columns: list[Column] | None,
    id_column: Column | None,
) -> Outcome:
    request.run.require("node")
    out = request.output("links.csv", ".csv")
    reading = {"features": features, "header": header, "columns": columns, "id_column": id_column}
    found = request.run.links(k, nodes, pairs, input, kind, **reading)
    write_csv(out, list(found), zip(*(found[name].to_numpy() for name in found), strict=True))
    shown = found.head(SHOWN).assign(score=lambda head: head["score"].map(number)).astype(str)
    table = Table("The first pairs", list(found), shown.to_numpy().tolist(), 2)
    return Outcome(f"Wrote {len(found):,} pairs to {out}", table)
