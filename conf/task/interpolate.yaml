_target_: ggae.tasks.generate.interpolate
between: [0, 1]  # two graphs, by position from 0 or by name
k: 8  # graphs, both ends among them
input: null  # a collection; the run's own by default
