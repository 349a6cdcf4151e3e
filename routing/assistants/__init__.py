"""Assistant configuration and prompts."""
