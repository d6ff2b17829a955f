# @package _global_
defaults:
  - override /divergence: tsallis

arm: tsallis_0.8
q: 0.8
