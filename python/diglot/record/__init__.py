"""A trained model as one record, as plain data, and as a file."""
