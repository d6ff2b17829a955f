"""Train one model or a sweep. `python train.py --help` lists the settings."""

from ggae.cli import train

if __name__ == "__main__":
    train()
