# Your own, as in encoder._target_=mine.Encoder +encoder.depth=3.
name: custom
_target_: ???
