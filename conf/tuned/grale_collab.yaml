# @package _global_
model:
  node_dim: 128
  pair_hidden: 64
  pair_dim: 64
  batch_size: 1
