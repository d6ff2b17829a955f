_target_: ggae.tasks.generate.interpolate
between: null  # two ids as task=embed writes them; the first and the last graph by default
k: 8  # graphs, both ends among them
input: null  # a collection; the run's own by default
smiles_column: null  # of the input, as in dataset.smiles_column
