"""The whole-graph task, for any model with one vector a graph: splits, batches and metrics."""
