# @package _global_
defaults:
  - override /dataset: families
  - override /divergence: kl

c: 0.001
model:
  name: pigvae
  _target_: ggae.baselines.pigvae.PIGVAE
  latent_dim: 32
  hidden_dim: 128  # d
  mlp_hidden: 256
  heads: 2
  layers: 3  # of the encoder, and of the decoder
  dropout: 0.1
  entropy_weight: 0.1
  batch_size: 2
  lr: 0.0001
  weight_decay: 0
  select: val_f1_matched
trainer:
  max_epochs: 50
