"""Put a finished run or sweep to work. `python evaluate.py --help` lists the tasks."""

from ggae.cli import evaluate

if __name__ == "__main__":
    evaluate()
