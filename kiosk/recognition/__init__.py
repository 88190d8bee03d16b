"""From aligned faces to a name or a refusal."""
