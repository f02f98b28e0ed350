"""Measures a job's findings: how noisy the labels are, and whether cleaning helped."""
