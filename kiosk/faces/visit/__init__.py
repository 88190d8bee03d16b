"""Following faces over frames, to one end for each visit."""
