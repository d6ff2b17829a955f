_target_: hydra_plugins.ggae_plugins.sweeper.ResumableSweeper
params: null
