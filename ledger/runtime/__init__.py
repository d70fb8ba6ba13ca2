"""The database, the worker and the environment, as the other folders use them."""
