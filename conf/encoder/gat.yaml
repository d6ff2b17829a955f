name: gat
_target_: torch_geometric.nn.GAT
hidden_channels: 32
num_layers: 2
heads: 4
dropout: 0.0
