q: 0.8
c: 100
warmup: 0
seed: 0
prepare: false
dataset:
  name: karate
  level: node
  _target_: ggae.data.generators.karate
divergence:
  name: tsallis
  q: 0.8
  c: 100
  warmup: 0
  cap_sigma: false
trainer:
  accelerator: cpu
  devices: 1
  precision: 32-true
  max_epochs: 12
logger:
  name: csv
model:
  name: ggva
  _target_: ggae.ggva.model.GGVA
  hidden_dim: 4
  latent_dim: 2
  lr: 0.01
  non_edges: fixed
