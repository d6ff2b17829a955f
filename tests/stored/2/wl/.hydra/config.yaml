q: 0.8
c: 100
warmup: 0
seed: 0
prepare: false
callbacks: {}
dataset:
  name: collection_file
  level: graph
  _target_: ggae.data.collection_file.load_graphs
  path: molecules.csv
  target: 'y'
  smiles_column: null
  dim: auto
  limit: null
  latent_dim: 192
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
  max_epochs: 1
logger:
  name: csv
model:
  name: wl
  _target_: ggae.graphs.wl.WL
  latent_dim: 8
  select: val_probe_score
