"""What the write path asks about a statement's wording. No Django, no database; the model is optional."""
