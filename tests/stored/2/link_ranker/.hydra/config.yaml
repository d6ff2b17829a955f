q: 0.8
c: 100
warmup: 0
seed: 0
prepare: false
callbacks: {}
dataset:
  name: graph_file
  level: node
  _target_: ggae.data.graph_file.load_graph
  path: edges.csv
  columns: null
  bipartite: null
  time: null
  header: null
  features: null
  id_column: null
  feature_columns: null
  labels: null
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
  name: link_ranker
  _target_: ggae.ranker.model.LinkRanker
  hidden_dim: 32
  lr: 0.01
  select: val_mrr
