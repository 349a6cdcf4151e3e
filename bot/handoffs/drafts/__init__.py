"""Draft mode: replies that an agent approves before they are sent."""
