"""The routes that agents call. They only translate."""
