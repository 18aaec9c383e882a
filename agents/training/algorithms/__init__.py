"""What the trainer adds to Stable-Baselines3's algorithms. Each file stands alone, to be read and copied."""
