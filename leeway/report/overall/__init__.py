"""The study's answer: every entry's double pass, beside systems whose leeway is known."""
