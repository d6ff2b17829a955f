# @package _global_
model:
  token_dim: 64
  encoder_hidden: 1024
  encoder_layers: 4
  encoder_heads: 8
  decoder_hidden: 256
  decoder_layers: 2
  decoder_heads: 1
  batch_size: 2
  bundle: 1
trainer:
  max_epochs: 30
