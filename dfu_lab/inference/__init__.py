"""The one predictor: resizing, windows, flips, ensembles and heatmaps."""
