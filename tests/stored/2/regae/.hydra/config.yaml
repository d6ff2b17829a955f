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
  name: regae
  _target_: ggae.baselines.regae.ReGAE
  latent_dim: 8
  encoder_hidden:
  - 8
  decoder_hidden:
  - 8
  block_size: 4
  recall_bias: 0.25
  copies: 1
  batch_size: 8
  lr: 0.0003
  weight_decay: 0.001
