"""IMAP operations: watching folders, saving sent copies and setting labels."""
