# Add one of your own with +callbacks.mine._target_=mine.Callback.
early_stopping:
  _target_: lightning.pytorch.callbacks.EarlyStopping
  monitor: null  # the metric that the model selects on
  mode: max
  patience: 20  # epochs
  min_delta: 0.0
