# @package _global_
model:
  token_dim: 64
  encoder_hidden: 512
  encoder_layers: 8
  encoder_heads: 2
  decoder_hidden: 1024
  decoder_layers: 6
  decoder_heads: 1
  batch_size: 32
  bundle: 1
trainer:
  max_epochs: 130
