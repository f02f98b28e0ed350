"""The audit's statistics. They run inside requests, so they need numpy and nothing heavier."""
