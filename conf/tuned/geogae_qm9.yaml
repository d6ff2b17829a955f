# @package _global_
model:
  token_dim: 64
  encoder_hidden: 1024
  encoder_layers: 6
  encoder_heads: 4
  decoder_hidden: 1024
  decoder_layers: 4
  decoder_heads: 4
  batch_size: 256
  bundle: 1
