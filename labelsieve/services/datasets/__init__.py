"""Uploading, reading and erasing datasets, and making new ones from them."""
