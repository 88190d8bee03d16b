"""The door's hardware: relay, lights, buzzer, buttons and switches."""
