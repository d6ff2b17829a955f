# @package _global_
defaults:
  - override /divergence: none

model:
  name: heuristic
  _target_: ggae.nodes.heuristic.Heuristic
  score: ${oc.select:score,ra}  # cn, aa, ra, l3, walk or popularity
  select: val_mrr
trainer:
  max_epochs: 1
