run: null  # A run, a set of folds, a multirun or a sweep.
trust: false  # Let the run build classes that are not part of dfu_lab.
