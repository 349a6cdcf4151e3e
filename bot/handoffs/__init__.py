"""Hand-offs: lifecycle, agent actions, cards and escalation."""
