"""Terms of the text that gateways, companies and contact forms add to an email, one module per language."""
