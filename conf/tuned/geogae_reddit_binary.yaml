# @package _global_
model:
  token_dim: 144
  encoder_hidden: 512
  encoder_layers: 4
  encoder_heads: 6
  decoder_hidden: 1024
  decoder_layers: 4
  decoder_heads: 4
  batch_size: 16
  bundle: 4
