"""Language model access: the gateway, providers, retries, token budget and completion cache."""
