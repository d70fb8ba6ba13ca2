"""Arguments in, and text out."""
