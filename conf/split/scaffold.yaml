# Molecules with one Bemis–Murcko scaffold stay together.
name: scaffold
seed: null  # the run's seed
val: null  # 0.15
test: null  # 0.15
