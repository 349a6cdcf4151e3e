"""The email channel, which receives over IMAP and sends over SMTP."""
