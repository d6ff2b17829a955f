q: 0.8
c: 100
warmup: 0
seed: 0
prepare: false
callbacks: {}
dataset:
  name: families
  level: graph
  _target_: ggae.data.generators.families
  dim: 4
  limit: 14
  latent_dim: 128
  max_nodes: 12
split:
  name: random
  seed: null
  val: null
  test: null
divergence:
  name: none
trainer:
  accelerator: cpu
  devices: 1
  precision: 32-true
  max_epochs: 2
logger:
  name: csv
model:
  name: grale
  _target_: ggae.baselines.grale.GRALE
  latent_dim: 8
  tokens: 1
  layers: 1
  heads: 1
  node_dim: 4
  node_hidden: 4
  pair_dim: 4
  pair_hidden: 4
  matcher: sinkhorn
  dropout: 0
  attributes: none
  batch_size: 8
  lr: 0.0001
  select: val_f1_matched
