name: collection_file
level: graph
_target_: ggae.data.collection_file.load_graphs
path: ???
target: null  # the column of a SMILES table that holds each molecule's label
smiles_column: null  # by default the column named smiles, or else the one that holds SMILES
dim: auto  # the numbers in a ball
limit: null
latent_dim: 192  # the default of model.latent_dim
