# @package _global_
c: 0.01
model:
  latent_dim: 16
  hidden_dim: 256
  heads: 8
  layers: 4
  entropy_weight: 1
