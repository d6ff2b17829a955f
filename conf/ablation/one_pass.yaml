# @package _global_
ablation: one_pass
model:
  passes: 1
