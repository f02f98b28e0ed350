"""One reader per format. Each checks a whole file once, and can then stream its records."""
