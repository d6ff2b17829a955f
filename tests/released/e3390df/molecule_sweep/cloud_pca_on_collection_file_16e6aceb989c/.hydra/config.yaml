q: 0.8
c: 100
warmup: 0
seed: 0
prepare: false
dataset:
  name: collection_file
  level: graph
  _target_: ggae.data.collection_file.load_graphs
  path: molecules.csv
  target: size
  dim: auto
  limit: null
  latent_dim: 192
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
  name: cloud_pca
  _target_: ggae.geogae.pca.CloudPCA
  latent_dim: 4
  attributes: none
