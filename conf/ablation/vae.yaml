# @package _global_
defaults:
  - override /divergence: kl

ablation: vae
warmup: 0.3
