"""What is in force, and what came before. Nothing here writes."""
