# @package _global_
defaults:
  - override /divergence: none

model:
  name: link_ranker
  _target_: ggae.ranker.model.LinkRanker
  hidden_dim: 32
  lr: 0.01
  select: val_mrr
trainer:
  max_epochs: 12  # of 50 steps each
