# @package _global_
defaults:
  - override /divergence: kl

arm: kl
