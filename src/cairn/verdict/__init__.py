"""What a run's numbers say: its health, its recipe's expectations, and whether it reproduces another."""
