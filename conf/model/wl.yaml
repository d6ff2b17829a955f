# @package _global_
defaults:
  - override /dataset: families
  - override /divergence: none

model:
  name: wl
  _target_: ggae.graphs.wl.WL
  latent_dim: 128
  select: val_probe_score
trainer:
  max_epochs: 1
