"""What every harness's hooks do: give the lens, capture the conversation, and remind once."""
