# @package _global_
ablation: bundle_8
model:
  bundle: 8
