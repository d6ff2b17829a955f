# White et al. 1986; Watts and Strogatz 1998.
name: celegans_neural
level: node
_target_: ggae.data.benchmarks.netzschleuder
source: celegansneural
nodes: 297
edges: 2148
