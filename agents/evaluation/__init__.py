"""Matches between players, and the figures that come of them."""
