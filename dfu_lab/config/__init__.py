"""From the command line and YAML to checked settings, and from settings to objects."""
