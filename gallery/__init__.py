"""Who is enrolled: people, consent, credentials, shots and their templates."""
