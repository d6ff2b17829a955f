# Your own, as in divergence._target_=mine.w2 +divergence.floor=0.1.
name: custom
_target_: ???
c: ${c}
warmup: ${warmup}
