"""Runs jobs: from a loop inside the server, or from Celery. Both call `runner.run_job`."""
