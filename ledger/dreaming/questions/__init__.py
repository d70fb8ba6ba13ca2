"""The queue of questions for a reader, which is the server's model or a person's own machine."""
