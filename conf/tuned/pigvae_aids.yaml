# @package _global_
model:
  latent_dim: 64
  mlp_hidden: 512
  heads: 4
  layers: 4
