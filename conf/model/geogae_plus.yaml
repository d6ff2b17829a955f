# @package _global_
defaults:
  - override /dataset: families
  - override /divergence: none

c: 0.001
model:
  name: geogae_plus
  _target_: ggae.geogae.plus.GeoGAEPlus
  latent_dim: ${oc.select:dataset.latent_dim,192}
  token_dim: 64
  layers: 3
  attributes: none  # or encode, or decode
  lr: 0.003
trainer:
  max_epochs: 15  # of 100 steps each
