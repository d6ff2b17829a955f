# @package _global_
# Our link predictors beside the six heuristics. Only `heuristic` has a score, so the others run once.
score: ra
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      dataset: cora,citeseer,pubmed,celegans_neural,power,euroroad
      model: link_ranker,ggva_plus,heuristic
      score: cn,aa,ra,l3,walk,popularity
      seed: range(5)
