"""Speed and memory, each figure beside a stated baseline in the same run. See docs/results.md."""
