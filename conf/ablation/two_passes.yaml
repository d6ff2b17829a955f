# @package _global_
ablation: two_passes
model:
  passes: 2
