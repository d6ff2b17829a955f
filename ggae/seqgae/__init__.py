"""`seqgae`: a graph to one vector, and back node by node."""
