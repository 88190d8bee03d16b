"""The relay, lights, buzzer, buttons and switches."""
