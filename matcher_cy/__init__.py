"""Arrays in, scores out: the Stringface, Ensemble String Matching and DS+."""
