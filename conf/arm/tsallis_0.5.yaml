# @package _global_
defaults:
  - override /divergence: tsallis

arm: tsallis_0.5
q: 0.5
