# @package _global_
model:
  encoder_hidden: [2048]
  decoder_hidden: [4096]
  block_size: 8
  lr: 0.001
