q: 0.8
c: 1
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
  name: kl
  c: 1
  warmup: 0
trainer:
  accelerator: cpu
  devices: 1
  precision: 32-true
  max_epochs: 3
logger:
  name: csv
encoder:
  name: gcn
  _target_: torch_geometric.nn.GCN
  hidden_channels: 4
  num_layers: 2
  dropout: 0.0
decoder:
  name: dot
  _target_: ggae.nodes.decoders.DotDecoder
model:
  name: gae
  _target_: ggae.nodes.gae.GAE
  encoder:
    name: gcn
    _target_: torch_geometric.nn.GCN
    hidden_channels: 4
    num_layers: 2
    dropout: 0.0
  decoder:
    name: dot
    _target_: ggae.nodes.decoders.DotDecoder
  latent_dim: 4
  lr: 0.01
  non_edges: fresh
  batch_size: 16
  num_neighbors: null
  select: val_auc
