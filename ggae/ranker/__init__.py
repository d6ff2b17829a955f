"""`link_ranker`: a small network that ranks pairs by their paths, spectra and features."""
