"""Jobs from submission to export, and the workers that run them."""
