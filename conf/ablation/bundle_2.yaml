# @package _global_
ablation: bundle_2
model:
  bundle: 2
