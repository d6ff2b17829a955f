"""GeoGAE, `geogae_plus` and their control: graph-level models that read clouds of balls."""
