"""The dynamics that the kinds of network are built from."""
