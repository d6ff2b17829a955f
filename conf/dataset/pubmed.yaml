# Sen et al. 2008; Yang et al. 2016.
name: pubmed
level: node
_target_: ggae.data.benchmarks.planetoid
source: pubmed
