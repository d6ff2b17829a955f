# @package _global_
defaults:
  - override /dataset: families
  - override /divergence: none

model:
  name: regae
  _target_: ggae.baselines.regae.ReGAE
  latent_dim: 160  # m
  encoder_hidden: [1024]
  decoder_hidden: [1024]
  block_size: 4  # b
  recall_bias: 0.25  # ρ, the weight of the true edges
  copies: 10  # of each training graph, in different orders
  batch_size: 8
  lr: 0.0003
  weight_decay: 0.001
trainer:
  max_epochs: 20
