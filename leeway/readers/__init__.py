"""Users' tables and graphs, as people really save them."""
