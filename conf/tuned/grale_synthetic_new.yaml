# @package _global_
model:
  layers: 5
  heads: 8
