# @package _global_
ablation: bundle_4
model:
  bundle: 4
