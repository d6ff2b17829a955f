name: sage
_target_: torch_geometric.nn.GraphSAGE
hidden_channels: 32
num_layers: 2
dropout: 0.0
