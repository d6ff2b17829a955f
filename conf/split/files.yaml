# A folder with train.csv, val.csv and test.csv, or in HeaRT's layout.
name: files
path: ???
seed: null  # of whatever the folder does not give; the run's seed
val: null  # without val.csv, this share of the training edges; 0.05
