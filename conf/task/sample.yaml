_target_: ggae.tasks.generate.sample
k: 100
seed: 0
towards: null  # high or low: seek new graphs with an extreme predicted target
prior: null  # true or false; by default true for a variational model, except seqgae
