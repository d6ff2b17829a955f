# @package _global_
model:
  name: ggva
  _target_: ggae.ggva.model.GGVA
  hidden_dim: 32
  latent_dim: 16
  lr: 0.01
  non_edges: fixed  # or fresh: drawn anew in each epoch
  select: val_auc  # or val_mrr: the metric that chooses the best epoch
trainer:
  max_epochs: 200
