"""The use cases that the API, the pages, the workers and the command line share."""
