# @package _global_
model:
  token_dim: 64
  encoder_hidden: 2048
  encoder_layers: 8
  encoder_heads: 8
  decoder_hidden: 1024
  decoder_layers: 2
  decoder_heads: 4
  batch_size: 8
  bundle: 1
  lr: 0.0005
