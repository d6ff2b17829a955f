# @package _global_
model:
  heads: 8
  pair_hidden: null
  pair_dim: 64
  latent_dim: 256
  matcher: softsort
  batch_size: 64
