_target_: ggae.tasks.embed.embed
input: null  # a graph or a collection; the run's own by default
# How to read the input, as in dataset.features and so on.
features: null
header: null
columns: null
id_column: null
smiles_column: null
