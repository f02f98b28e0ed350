"""Measures the checks on planted faults, beside cleanlab's Datalab."""
