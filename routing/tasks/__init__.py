"""The tool-calling agent loop: multi-step tasks run by the strong model, with limits enforced in code."""
