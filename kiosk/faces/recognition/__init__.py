"""From shots to a name or a refusal."""
