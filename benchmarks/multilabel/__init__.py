"""Finding wrong sets of classes, against cleanlab."""
