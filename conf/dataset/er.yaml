# Erdős–Rényi with six classes that mean nothing: the control.
name: er
level: node
_target_: ggae.data.generators.block_model
nodes: 300
blocks: 6
within: 0.03
between: 0.03
