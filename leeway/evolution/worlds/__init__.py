"""The world's rules, its state and its genomes."""
