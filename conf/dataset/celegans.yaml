# The metabolic network (Duch and Arenas 2005).
name: celegans
level: node
_target_: ggae.data.benchmarks.netzschleuder
source: celegans_metabolic
nodes: 453
edges: 2025
