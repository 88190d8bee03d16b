"""Fitting the landmark refiner."""
