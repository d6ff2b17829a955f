name: karate
level: node
_target_: ggae.data.generators.karate
