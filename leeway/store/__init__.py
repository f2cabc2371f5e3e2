"""Result files and saved states."""
