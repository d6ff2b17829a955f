name: ba
level: node
_target_: ggae.data.generators.barabasi_albert
nodes: 300
edges_per_node: 3
