"""The Slack channel, which receives through Socket Mode and sends through the Web API."""
