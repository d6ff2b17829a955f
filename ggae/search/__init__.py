"""The search for good settings, on Optuna. It reads validation metrics and no others."""
