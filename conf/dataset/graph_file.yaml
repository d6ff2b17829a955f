# A column is given by its name, or by its position counted from 1.
name: graph_file
level: node
_target_: ggae.data.graph_file.load_graph
path: ???
columns: null  # the endpoints, as in [sender,receiver] or [1,3]
bipartite: null  # true if the endpoints are two kinds of node, such as users and items
time: null  # the column, or edge attribute, that says when each edge appeared
header: null  # true or false, where the first row of an edge list could be either
features: null  # a table keyed by node id, sparse .npz or .json, or node attributes, as in [x,y]
id_column: null  # of the node table; by default the column that names the most nodes
feature_columns: null  # of the node table, as in [age,team]; by default all but names and ids
labels: null  # a table keyed by node id, or one column of the features table, or a node attribute
