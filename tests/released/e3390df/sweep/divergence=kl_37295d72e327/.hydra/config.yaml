q: 0.8
c: 10
warmup: 0
seed: 0
prepare: false
dataset:
  name: graph_file
  level: node
  _target_: ggae.data.graph_file.load_graph
  path: edges.csv
  features: null
  labels: null
  header: null
divergence:
  name: kl
  c: 10
  warmup: 0
trainer:
  accelerator: cpu
  devices: 1
  precision: 32-true
  max_epochs: 3
logger:
  name: csv
model:
  name: ggva
  _target_: ggae.ggva.model.GGVA
  hidden_dim: 4
  latent_dim: 2
  lr: 0.01
  non_edges: fresh
