q: 0.8
c: 1
warmup: 0
seed: 0
prepare: false
dataset:
  name: karate
  level: node
  _target_: ggae.data.generators.karate
divergence:
  name: kl
  c: 1
  warmup: 0
trainer:
  accelerator: cpu
  devices: 1
  precision: 32-true
  max_epochs: 20
logger:
  name: csv
model:
  name: ggva_plus
  _target_: ggae.ggva.plus.GGVAPlus
  latent_dim: 8
  hops: 4
  hidden_edges: 0.4
  lr: 0.01
