name: random
seed: null  # the run's seed
val: null  # 0.05 of the edges, or 0.15 of the graphs
test: null  # 0.1 of the edges, or 0.15 of the graphs
