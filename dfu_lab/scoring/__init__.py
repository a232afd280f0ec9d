"""From counts to metrics to intervals."""
