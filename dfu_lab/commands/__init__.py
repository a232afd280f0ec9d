"""A file a verb: checked settings in, files out."""
