# @package _global_
model:
  layers: 6
  heads: 8
  node_dim: 128
  pair_hidden: 64
  pair_dim: 64
  latent_dim: 128
  batch_size: 256
