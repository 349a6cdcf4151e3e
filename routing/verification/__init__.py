"""Verifies generated text against its evidence: first in code, then with a separate model call."""
