# @package _global_
model:
  encoder_hidden: [2048]
  decoder_hidden: [2048]
trainer:
  max_epochs: 30
