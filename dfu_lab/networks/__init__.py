"""Plain modules that take normalised photos and return logits."""
