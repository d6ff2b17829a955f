# @package _global_
defaults:
  - override /divergence: kl
  - override /encoder: gcn
  - override /decoder: dot

c: 1
model:
  name: gae
  _target_: ggae.nodes.gae.GAE
  encoder: ${encoder}
  decoder: ${decoder}
  latent_dim: 16
  lr: 0.01
  non_edges: fresh  # drawn anew in each epoch; or fixed
  batch_size: null  # edges in a step; by default the whole graph
  num_neighbors: null  # sampled at each hop of a mini-batch, as in [15,10]; by default 10 a layer
  select: val_auc  # or val_mrr: the metric that chooses the best epoch
trainer:
  max_epochs: 200
