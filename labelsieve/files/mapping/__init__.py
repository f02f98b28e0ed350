"""Which columns hold what, and reading them into the arrays that methods take."""
