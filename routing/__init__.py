"""Request routing: maps a `Request` to a `Decision` (answer, clarifying question, task or hand-off)."""
