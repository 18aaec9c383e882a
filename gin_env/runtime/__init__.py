"""What the environments and the arena share: groups of tables, episodes and options."""
