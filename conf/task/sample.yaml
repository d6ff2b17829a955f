_target_: ggae.tasks.generate.sample
k: 100
seed: 0
towards: null  # high, low or a class: seek new graphs with such a predicted target
prior: null  # true or false; by default true for a variational model, except seqgae
