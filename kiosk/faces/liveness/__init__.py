"""Telling a head from a picture of one."""
