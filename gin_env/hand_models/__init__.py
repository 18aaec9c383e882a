"""Fitted models that guess the opponent's hand from its play."""
