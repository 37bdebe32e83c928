"""A *factory* is a user's function that gives a PyTorch model to export."""
