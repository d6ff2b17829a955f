# @package _global_
# The 1,500 runs of the GGVA paper.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      dataset: sbm,ba,er,karate,cora,citeseer,pubmed,celegans,power,euroroad
      arm: kl,tsallis_0.5,tsallis_0.8,tsallis_0.95,tsallis_1.5,renyi_0.5
      c: 1,10,100,1000,10000
      seed: range(5)
