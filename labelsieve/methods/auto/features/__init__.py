"""Turns texts into numbers. Nothing here sees a label, but the linear models."""
