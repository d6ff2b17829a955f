# @package _global_
model:
  token_dim: 96
  encoder_hidden: 256
  encoder_layers: 8
  encoder_heads: 4
  decoder_hidden: 2048
  decoder_layers: 4
  decoder_heads: 1
  batch_size: 32
  bundle: 1
