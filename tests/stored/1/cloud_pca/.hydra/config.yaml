q: 0.8
c: 100
warmup: 0
seed: 0
prepare: false
dataset:
  name: families
  level: graph
  _target_: ggae.data.generators.families
  dim: 4
  limit: 30
  latent_dim: 128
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
  latent_dim: 16
  attributes: none
