# @package _global_
# Every graph-level model. Name the data set, as in dataset=aids.
defaults:
  - override /model: geogae

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      dataset: mutag
      model: wl,cloud_pca,seqgae,geogae_plus,geogae,regae,pigvae,grale
      seed: range(5)
