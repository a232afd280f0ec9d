"""Dense features, matching and geometry between two photos."""
