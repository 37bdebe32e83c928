"""How good a model's answers are on a test set: its accuracy, its perplexity, or a metric of the user's."""
