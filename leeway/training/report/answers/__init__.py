"""The report's answers, a question or two a file. Each is a sentence, and then its numbers."""
