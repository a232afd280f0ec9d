"""The LightningModules: how each task samples, learns and scores."""
