# Sen et al. 2008; Yang et al. 2016.
name: citeseer
level: node
_target_: ggae.data.benchmarks.planetoid
source: citeseer
