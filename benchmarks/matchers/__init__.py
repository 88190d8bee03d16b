"""Fitting and measuring the matchers."""
