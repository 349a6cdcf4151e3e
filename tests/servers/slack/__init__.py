"""A fake Slack server. The entry point is `server.SlackServer`."""
