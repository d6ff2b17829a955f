name: sbm
level: node
_target_: ggae.data.generators.block_model
nodes: 300
blocks: 3
within: 0.1
between: 0.01
