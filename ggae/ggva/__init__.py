"""Node level: one graph in, one vector a node out."""
