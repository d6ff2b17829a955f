name: dot
_target_: ggae.nodes.decoders.DotDecoder
