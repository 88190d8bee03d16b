"""Events, stored and queried."""
