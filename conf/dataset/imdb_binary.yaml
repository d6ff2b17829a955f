# Morris et al. 2020.
name: imdb_binary
level: graph
_target_: ggae.data.benchmarks.tu
source: IMDB-BINARY
graphs: 1000
dim: 6
limit: null
latent_dim: 192  # the default of model.latent_dim
