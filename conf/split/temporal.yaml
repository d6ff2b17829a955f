# The latest edges, by dataset.time, are held out.
name: temporal
seed: null  # of the non-edges; the run's seed
val: null  # 0.05
test: null  # 0.1
