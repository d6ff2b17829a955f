# Ramakrishnan et al. 2014.
name: qm9
level: graph
_target_: ggae.data.benchmarks.qm9
dim: 4
limit: null
latent_dim: 192  # the default of model.latent_dim
