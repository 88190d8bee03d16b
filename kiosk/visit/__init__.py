"""Following faces over frames, to one decision for each visit."""
