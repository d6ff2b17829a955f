# Šubelj and Bajec 2011.
name: euroroad
level: node
_target_: ggae.data.benchmarks.netzschleuder
source: euroroad
nodes: 1174
edges: 1417
