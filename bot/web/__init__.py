"""HTTP interfaces: the API, the console and the contact form."""
