"""What `evaluate.py` does with a run. A task takes a `Request` and its own settings."""
