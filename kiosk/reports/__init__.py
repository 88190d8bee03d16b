"""Pictures and pages of what happened, and why."""
