"""Every figure in docs/accuracy.md."""
