# @package _global_
defaults:
  - override /divergence: kl

c: 1
model:
  name: ggva_plus
  _target_: ggae.ggva.plus.GGVAPlus
  latent_dim: 256
  hops: 4
  hidden_edges: 0.4  # the share of training edges that each epoch hides and asks for
  lr: 0.01
  select: val_auc  # or val_mrr: the metric that chooses the best epoch
trainer:
  max_epochs: 150
