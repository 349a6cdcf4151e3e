"""A short suite that a chat model must pass before its verdicts can raise confidence."""
