"""Intent and urgency classification with local encoders and patterns, without a chat model."""
