"""The baselines of the GeoGAE paper: ReGAE, PIGVAE and GRALE."""
