"""Slow, literal transcriptions of the papers, and plain references for the other kernels."""
