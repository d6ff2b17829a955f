_target_: ggae.tasks.embed.embed
input: null  # a graph or a collection; the run's own by default
features: null  # of the input graph, as in dataset.features
header: null  # of the input graph, as in dataset.header
