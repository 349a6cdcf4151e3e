"""The contact form, and the web channel that it shares with the HTTP API."""

FORM_PATH = "/contact"
