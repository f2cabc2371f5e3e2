"""What every experiment uses to present its results."""
