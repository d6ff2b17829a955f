q: 0.8
c: 0.0001
warmup: 0.5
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
  name: kl
  c: 0.0001
  warmup: 0.5
trainer:
  accelerator: cpu
  devices: 1
  precision: 32-true
  max_epochs: 12
logger:
  name: csv
model:
  name: geogae
  _target_: ggae.geogae.model.GeoGAE
  latent_dim: 8
  token_dim: 8
  encoder_hidden: 8
  encoder_layers: 1
  encoder_heads: 1
  decoder_hidden: 8
  decoder_layers: 1
  decoder_heads: 1
  bundle: 1
  passes: 3
  attributes: none
  batch_size: 16
  lr: 0.001
