# @package _global_
# Your own class, as in model._target_=mine.Model +model.depth=3.
defaults:
  - override /dataset: families
  - override /divergence: none

c: 0.001
model:
  name: custom
  _target_: ???
trainer:
  max_epochs: 100
