"""Running on Slurm: what the queue holds, what its answers mean, and the executor."""
