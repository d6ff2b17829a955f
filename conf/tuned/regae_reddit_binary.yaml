# @package _global_
model:
  latent_dim: 1720
  encoder_hidden: [4096]
  decoder_hidden: [6144]
  block_size: 64
  lr: 0.0001
  weight_decay: 0.0001
  recall_bias: 0.03
  copies: 1
