# @package _global_
defaults:
  - override /divergence: tsallis

arm: tsallis_1.5
q: 1.5
divergence:
  cap_sigma: true
