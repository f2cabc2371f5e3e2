"""One figure a file, which gives it its name. Nothing else lists them."""
