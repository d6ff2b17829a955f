q: 0.8
c: 0.001
warmup: 0
seed: 0
prepare: false
dataset:
  name: families
  level: graph
  _target_: ggae.data.generators.families
  dim: 4
  limit: 30
  latent_dim: 128
divergence:
  name: none
trainer:
  accelerator: cpu
  devices: 1
  precision: 32-true
  max_epochs: 2
logger:
  name: csv
model:
  name: geogae_plus
  _target_: ggae.geogae.plus.GeoGAEPlus
  latent_dim: 8
  token_dim: 8
  layers: 1
  attributes: none
  lr: 0.003
