"""Following a member list: reading it, planning the changes, applying them, and writing one."""
