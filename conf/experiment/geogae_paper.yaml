# @package _global_
# The seven data sets of the GeoGAE paper, with the linear control.
defaults:
  - override /model: geogae

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: geogae,cloud_pca
      dataset: mutag,aids,imdb_binary,qm9,synthetic_new,collab,reddit_binary
      seed: range(5)
