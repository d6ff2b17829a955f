# @package _global_
defaults:
  - override /dataset: families
  - override /divergence: none

c: 0.0001
model:
  name: seqgae
  _target_: ggae.seqgae.model.SeqGAE
  latent_dim: 256  # half for the summary, and half for the code of about 42 tokens
  hidden_dim: 256
  attributes: decode  # the labels, if there are any; or none
  lr: 0.005
  select: val_likelihood
trainer:
  max_epochs: 10  # of four passes, or 250 steps if that is less
