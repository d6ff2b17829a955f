# @package _global_
defaults:
  - override /dataset: families
  - override /divergence: none

model:
  name: cloud_pca
  _target_: ggae.geogae.pca.CloudPCA
  latent_dim: ${oc.select:dataset.latent_dim,192}
  attributes: none
trainer:
  max_epochs: 1
