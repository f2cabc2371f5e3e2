"""The building blocks of settings, and users' own code."""
