# @package _global_
defaults:
  - override /divergence: renyi

arm: renyi_0.5
q: 0.5
