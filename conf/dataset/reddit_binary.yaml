# Morris et al. 2020.
name: reddit_binary
level: graph
_target_: ggae.data.benchmarks.tu
source: REDDIT-BINARY
graphs: 2000
dim: 9
limit: null
latent_dim: 1728  # the default of model.latent_dim
