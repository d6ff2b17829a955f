# @package _global_
model:
  block_size: 32
  copies: 1
