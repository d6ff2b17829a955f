"""`task=embed`: `Run.embed`, as CSV or npy."""

import numpy as np

from ggae.atomic import replacing
from ggae.spreadsheet import write_csv
from ggae.tasks.request import Outcome, Request


def embed(
    request: Request, input: str | None, features: str | list[str] | None, header: bool | None
) -> Outcome:
    run, out = request.run, request.output("embeddings.csv", ".csv", ".npy")
    ids_file = out.with_suffix(".ids.csv") if out.suffix.lower() == ".npy" else None
    if ids_file:
        request.check_free(ids_file)
    table = run.embed(input, features=features, header=header)
    if ids_file:
        with replacing(out) as scratch, scratch.open("wb") as file:
            np.save(file, table.to_numpy())
        write_csv(ids_file, ["id"], ([name] for name in table.index))
    else:
        rows = zip(table.index, table.to_numpy(), strict=True)
        write_csv(out, ["id", *table], ([name, *row] for name, row in rows))
    return Outcome(
        f"Wrote {len(table):,} vectors to {out}" + (f", ids to {ids_file}" if ids_file else "")
    )
