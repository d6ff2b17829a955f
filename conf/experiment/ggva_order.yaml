# @package _global_
# The response in q, for Figure 3 of the GGVA paper. q = 1 is the VGAE.
divergence:
  cap_sigma: true
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      dataset: sbm,cora,citeseer
      q: 0.1,0.3,0.5,0.6,0.7,0.8,0.9,0.95,1,1.2,1.5
      seed: range(5)
