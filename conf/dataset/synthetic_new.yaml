# Morris et al. 2020.
name: synthetic_new
level: graph
_target_: ggae.data.benchmarks.tu
source: SYNTHETICnew
graphs: 300
dim: 6
limit: null
latent_dim: 192  # the default of model.latent_dim
