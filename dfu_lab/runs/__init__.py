"""The run folder, and running fits, folds and trials."""
