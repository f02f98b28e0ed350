"""Repeats the experiments of Wang, Baldwin and Verspoor (2022) and Vahtola et al. (2022)."""
