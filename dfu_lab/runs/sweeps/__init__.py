"""Hyperparameter search: TPE proposes, Hyperband prunes, and each trial is a run folder."""
