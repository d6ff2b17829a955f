# @package _global_
# Does warm-up with a bounded penalty prevent collapse?
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      dataset: sbm,cora,citeseer,celegans
      arm: kl,renyi_0.5,tsallis_0.5
      warmup: 0,0.5
      c: 1000,10000
      seed: range(5)
