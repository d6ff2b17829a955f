q: 0.8
c: 0.0001
warmup: 0
seed: 0
prepare: false
dataset:
  name: collection_file
  level: graph
  _target_: ggae.data.collection_file.load_graphs
  path: molecules.csv
  target: size
  dim: auto
  limit: null
  latent_dim: 192
divergence:
  name: none
trainer:
  accelerator: cpu
  devices: 1
  precision: 32-true
  max_epochs: 2
logger:
  name: csv
model:
  name: geogae
  _target_: ggae.geogae.model.GeoGAE
  latent_dim: 8
  token_dim: 8
  encoder_hidden: 8
  encoder_layers: 1
  encoder_heads: 1
  decoder_hidden: 8
  decoder_layers: 1
  decoder_heads: 1
  bundle: 2
  passes: 3
  attributes: decode
  batch_size: 16
  lr: 0.001
