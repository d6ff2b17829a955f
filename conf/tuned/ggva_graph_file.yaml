# @package _global_
# The paper's weight collapses a small graph, and fresh non-edges predict links better.
c: 10
model:
  non_edges: fresh
