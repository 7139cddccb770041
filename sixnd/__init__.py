"""Deduplicate an LLM corpus, count the tokens that survive, and price the training run."""
