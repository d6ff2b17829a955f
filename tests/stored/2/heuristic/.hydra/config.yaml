q: 0.8
c: 100
warmup: 0
seed: 0
prepare: false
callbacks: {}
dataset:
  name: karate
  level: node
  _target_: ggae.data.generators.karate
split:
  name: random
  seed: null
  val: null
  test: null
divergence:
  name: none
trainer:
  accelerator: cpu
  devices: 1
  precision: 32-true
  max_epochs: 1
logger:
  name: csv
model:
  name: heuristic
  _target_: ggae.nodes.heuristic.Heuristic
  score: ra
  select: val_mrr
