# @package _global_
# One change at a time to GeoGAE: K, the VAE head, attributes and the bundle size.
defaults:
  - override /model: geogae

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: geogae
      dataset: mutag,aids,qm9
      ablation: base,one_pass,two_passes,vae,encode_attributes,decode_attributes,bundle_2,bundle_4,bundle_8
      seed: range(5)
