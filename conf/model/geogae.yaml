# @package _global_
defaults:
  - override /dataset: families
  - override /divergence: none

c: 0.0001
model:
  name: geogae
  _target_: ggae.geogae.model.GeoGAE
  latent_dim: ${oc.select:dataset.latent_dim,192}
  token_dim: 64
  encoder_hidden: 256
  encoder_layers: 2
  encoder_heads: 4
  decoder_hidden: 256
  decoder_layers: 2
  decoder_heads: 4
  bundle: 1  # balls in a token
  passes: 3  # K
  attributes: none  # or encode, or decode
  batch_size: 16
  lr: 0.001
trainer:
  max_epochs: 150
