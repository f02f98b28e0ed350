"""What the command line and the Python client both do on a user's own machine."""
