# One propagation and no nonlinearity (Salha et al. 2020).
name: linear
_target_: torch_geometric.nn.GCN
hidden_channels: 0
num_layers: 1
