# Any data set of Morris et al. 2020 by its name, as in dataset.source=PROTEINS.
name: ${.source}
level: graph
_target_: ggae.data.benchmarks.tu
source: ???
dim: auto
limit: null
latent_dim: 192  # the default of model.latent_dim
