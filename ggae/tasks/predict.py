"""`task=predict`: `Run.predict`, as CSV."""

from ggae.data.column_names import Column
from ggae.spreadsheet import write_csv
from ggae.tasks.request import Outcome, Request


def predict(request: Request, input: str | None, smiles_column: Column | None) -> Outcome:
    request.run.require("graph")
    out = request.output("predictions.csv", ".csv")
    table = request.run.predict(input, smiles_column=smiles_column)
    write_csv(out, ["id", *table], table.itertuples())
    what = "accuracy" if "probability" in table else "R²"
    return Outcome(
        f"Wrote {len(table):,} predictions to {out}. On the run's test graphs, "
        f"the probe's {what} is {table.attrs['test_score']:.3f}."
    )
