"""How good a crowd's consensus is, beside majority vote, crowd-kit and cleanlab."""
