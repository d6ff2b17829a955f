# Morris et al. 2020.
name: collab
level: graph
_target_: ggae.data.benchmarks.tu
source: COLLAB
graphs: 5000
dim: 9
limit: null
latent_dim: 576  # the default of model.latent_dim
