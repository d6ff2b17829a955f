name: gcn
_target_: torch_geometric.nn.GCN
hidden_channels: 32
num_layers: 2
dropout: 0.0
