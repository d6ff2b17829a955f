"""`task=embed`: `Run.embed`, as CSV or npy."""

import numpy as np

from ggae.atomic import replacing
from ggae.data.column_names import Column
from ggae.spreadsheet import write_csv
from ggae.tasks.request import Outcome, Request


def embed(
    request: Request,
    input: str | None,
    features: str | list[str] | None,
    header: bool | None,
    columns: list[Column] | None,
    id_column: Column | None,
    smiles_column: Column | None,
) -> Outcome:
    run, out = request.run, request.output("embeddings.csv", ".csv", ".npy")
    ids_file = out.with_suffix(".ids.csv") if out.suffix.lower() == ".npy" else None
    if ids_file:
        request.check_free(ids_file)
    reading = {"features": features, "header": header, "columns": columns, "id_column": id_column}
    table = run.embed(input, **reading, smiles_column=smiles_column).reset_index()
    names, vectors = table.filter(["id", "kind"]), table.filter(regex=r"^z\d").to_numpy()
    if ids_file:
        with replacing(out) as scratch, scratch.open("wb") as file:
            np.save(file, vectors)
        write_csv(ids_file, list(names), names.to_numpy().tolist())
    else:
        rows = zip(names.to_numpy(), vectors, strict=True)
        write_csv(out, list(table), ([*name, *vector] for name, vector in rows))
    return Outcome(
        f"Wrote {len(table):,} vectors to {out}" + (f", ids to {ids_file}" if ids_file else "")
    )
