# Watts and Strogatz 1998.
name: power
level: node
_target_: ggae.data.benchmarks.netzschleuder
source: power
nodes: 4941
edges: 6594
