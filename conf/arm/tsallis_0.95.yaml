# @package _global_
defaults:
  - override /divergence: tsallis

arm: tsallis_0.95
q: 0.95
