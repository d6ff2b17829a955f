q: 0.8
c: 0.001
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
  name: kl
  c: 0.001
  warmup: 0
trainer:
  accelerator: cpu
  devices: 1
  precision: 32-true
  max_epochs: 2
logger:
  name: csv
model:
  name: pigvae
  _target_: ggae.baselines.pigvae.PIGVAE
  latent_dim: 8
  hidden_dim: 4
  mlp_hidden: 4
  heads: 1
  layers: 2
  dropout: 0.1
  entropy_weight: 0.1
  batch_size: 2
  lr: 0.0001
  weight_decay: 0
  select: val_f1_matched
