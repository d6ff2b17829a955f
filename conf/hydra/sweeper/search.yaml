_target_: hydra_plugins.ggae_plugins.search.SearchSweeper
params: null
trials: 30  # for each model and data set, those of earlier commands included
parallel: 4  # trials that are proposed and launched together
