"""Graphs in: the benchmark data sets, generators and users' files."""
