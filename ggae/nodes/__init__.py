"""The link task, for any model with one vector a node: splits, negatives, metrics and `gae`."""
