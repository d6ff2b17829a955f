name: mlp
_target_: ggae.nodes.decoders.MLPDecoder
hidden_channels: 32
