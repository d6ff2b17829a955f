# @package _global_
model:
  lr: 0.00002
  batch_size: 4
