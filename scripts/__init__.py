"""Checks of the compiled kernels that need other compilers, flags or CPUs."""
