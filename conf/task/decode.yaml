_target_: ggae.tasks.generate.decode
input: ???  # vectors as CSV or npy
