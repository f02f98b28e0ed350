"""The tables, the engine and bulk loading."""
