"""This machine as a reader: the person's own agent answers the questions of their server's Dreaming."""
