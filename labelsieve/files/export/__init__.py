"""The cleaned file."""
