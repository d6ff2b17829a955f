# @package _global_
model:
  latent_dim: 604
  encoder_hidden: [2048, 1536]
  decoder_hidden: [4096]
  block_size: 16
  recall_bias: 0.3
