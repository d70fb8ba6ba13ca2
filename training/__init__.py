"""Makes the write gate's weights from the model-labelled text in data/. See README.md beside this file."""
