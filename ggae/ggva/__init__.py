"""GGVA and `ggva_plus`: node-level models that train many penalties as one stack."""
