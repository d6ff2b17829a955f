# @package _global_
# The paper's weight collapses a small graph. Fresh non-edges and more epochs predict links better.
c: 10
model:
  non_edges: fresh
trainer:
  max_epochs: 400
