name: graph_file
level: node
_target_: ggae.data.graph_file.load_graph
path: ???
features: null  # a table keyed by node id, or node attributes of the file, as in [x,y]
labels: null  # a table keyed by node id, or one column of the features table, or a node attribute
header: null  # true or false, where the first row of an edge list could be either
