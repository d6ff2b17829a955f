# @package _global_
model:
  name: ggva
  _target_: ggae.ggva.model.GGVA
  hidden_dim: 32
  latent_dim: 16
  lr: 0.01
  non_edges: fixed  # or fresh: drawn anew in each epoch
trainer:
  max_epochs: 200
