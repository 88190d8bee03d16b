"""Talk to the broker and the owner's phone: other doors, Home Assistant and alerts."""
