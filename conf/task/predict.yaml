_target_: ggae.tasks.predict.predict
input: null  # a collection; the run's own by default
smiles_column: null  # of the input, as in dataset.smiles_column
