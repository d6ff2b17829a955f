# @package _global_
model:
  encoder_hidden: [2048]
  decoder_hidden: [4096]
  lr: 0.0005
  weight_decay: 0.0001
  recall_bias: 0.5
trainer:
  max_epochs: 4
