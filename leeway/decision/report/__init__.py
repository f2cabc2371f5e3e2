"""Tables, figures and answers, from a dataset alone."""
