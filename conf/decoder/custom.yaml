# Your own, as in decoder._target_=mine.Decoder +decoder.depth=3.
name: custom
_target_: ???
