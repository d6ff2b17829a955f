"""Graph level: a graph to a cloud of balls, to one vector, and back."""
