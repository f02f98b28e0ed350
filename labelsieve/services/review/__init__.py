"""What people do with a job's findings: decisions, audits, carry-over and verdicts."""
