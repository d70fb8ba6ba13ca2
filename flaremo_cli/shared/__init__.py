"""Django-free code that the command line and the server both use."""
