"""A door on a simulated clock, the people who come to it, and a benchmark of a busy one."""
