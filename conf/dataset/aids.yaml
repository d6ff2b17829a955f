# Morris et al. 2020.
name: aids
level: graph
_target_: ggae.data.benchmarks.tu
source: AIDS
graphs: 2000
dim: 6
limit: null
latent_dim: 192  # the default of model.latent_dim
