# Morris et al. 2020.
name: mutag
level: graph
_target_: ggae.data.benchmarks.tu
source: MUTAG
graphs: 188
dim: 4
limit: null
latent_dim: 128  # the default of model.latent_dim
