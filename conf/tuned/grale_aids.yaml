# @package _global_
model:
  layers: 7
  heads: 8
  node_hidden: 128
  node_dim: 128
  pair_hidden: 128
  pair_dim: 128
  latent_dim: 128
  matcher: softsort
  lr: 0.00002
  dropout: 0.1
