name: families
level: graph
_target_: ggae.data.generators.families
dim: 4
limit: null
latent_dim: 128  # the default of model.latent_dim
