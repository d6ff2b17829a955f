name: families
level: graph
_target_: ggae.data.generators.families
dim: 4
limit: null
