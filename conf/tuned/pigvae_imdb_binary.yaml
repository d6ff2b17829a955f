# @package _global_
c: 0.01
model:
  latent_dim: 16
  hidden_dim: 256
  mlp_hidden: 512
  heads: 4
  layers: 4
  weight_decay: 0.0001
