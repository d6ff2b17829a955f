_target_: ggae.tasks.generate.sample
k: 100
seed: 0
