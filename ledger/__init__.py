"""The domain: facts, the rules for writing them, and the API that agents call."""
