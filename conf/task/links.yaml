_target_: ggae.tasks.links.links
k: 20  # overall, or for each of `nodes`
nodes: null  # a list of ids, or a file with one id a line
kind: null  # of `nodes`, in a bipartite graph; the first by default
pairs: null  # an edge list to score
input: null  # a graph; the run's own by default
# How to read the input, or else the pairs, as in dataset.features and so on.
features: null
header: null
columns: null
id_column: null
