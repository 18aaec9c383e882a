"""What a seat can work out about its own hand: the next draw, ways to gin, and the risk of a discard."""
