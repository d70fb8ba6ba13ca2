"""Settings, URLs, the Celery app, and the commands that run the local stack."""
