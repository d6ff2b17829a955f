# @package _global_
defaults:
  - override /dataset: families
  - override /divergence: none

model:
  name: grale
  _target_: ggae.baselines.grale.GRALE
  latent_dim: 64  # Q × D
  tokens: 1  # Q
  layers: 3  # of the encoder, the pooling and the decoder
  heads: 4
  node_dim: 64
  node_hidden: 64
  pair_dim: 32
  pair_hidden: 32  # or null for one linear map
  matcher: sinkhorn  # or softsort
  dropout: 0
  attributes: none  # or decode, for node and edge labels
  batch_size: 8
  lr: 0.0001
  select: val_f1_matched
trainer:
  max_epochs: 50
