"""Language-specific search patterns, one module per language. Other languages are searched without any."""
