# @package _global_
# The seven data sets of the GeoGAE paper.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: geogae
      dataset: mutag,aids,imdb_binary,qm9,synthetic_new,collab,reddit_binary
      seed: range(5)
