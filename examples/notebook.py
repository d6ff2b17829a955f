# %% [markdown]
# From a DataFrame to missing links, and from graphs to vectors and back. Run it as a script, or
# cell by cell in Jupyter or VS Code.

# %% Train on a table of edges.
import networkx as nx

import ggae

edges = nx.to_pandas_edgelist(nx.les_miserables_graph())[["source", "target"]]
run = ggae.fit(edges, out="outputs/miserables")
print(f"test AUC {run.metrics['best/test_auc']:.3f}")

# %% The likeliest missing edges, overall and for one character.
print(run.links(k=5))
print(run.links(k=3, nodes=["Javert"]))

# %% A vector for each character, indexed by name.
print(run.embed().loc[["Valjean", "Cosette"]].iloc[:, :4])

# %% Settings are the words of the command line.
sage = ggae.fit(edges, "model=gae", "encoder=sage", "seed=1", out="outputs/miserables_sage")
print(f"test AUC {sage.metrics['best/test_auc']:.3f}")

# %% Whole graphs: to vectors, back, and between two of them.
graphs = [make(size) for size in range(4, 14) for make in (nx.cycle_graph, nx.wheel_graph)]
shapes = ggae.fit(graphs, "model=cloud_pca", out="outputs/shapes")
print(shapes.decode(shapes.embed([nx.wheel_graph(8)])))
print([graph.num_nodes for graph in shapes.interpolate(nx.cycle_graph(5), nx.cycle_graph(12), k=4)])

# %% A run is a folder, and opens again later.
assert ggae.Run("outputs/miserables").metrics == run.metrics
