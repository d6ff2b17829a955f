_target_: ggae.tasks.links.links
k: 20  # overall, or for each of `nodes`
nodes: null  # a list of ids, or a file with one id a line
pairs: null  # an edge list to score
input: null  # a graph; the run's own by default
features: null  # of the input graph, as in dataset.features
header: null  # of the input graph, as in dataset.header
