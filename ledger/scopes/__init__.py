"""Which scopes a caller reaches, and which of them a request means."""
