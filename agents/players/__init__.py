"""The players that learn or search, and loading any player by name."""
