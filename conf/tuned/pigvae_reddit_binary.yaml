# @package _global_
model:
  layers: 1
  entropy_weight: 0.5
