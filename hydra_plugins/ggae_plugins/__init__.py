"""ggae's sweeper and launchers. Every Hydra program imports these, so they import ggae lazily."""
