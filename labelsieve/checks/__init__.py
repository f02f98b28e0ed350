"""What is wrong with a dataset besides its labels.

This module imports nothing, so that `results` is cheap to import. `registry` runs the checks.
"""
