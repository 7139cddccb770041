class BudgetError(ValueError):
    """A budget cannot be worked out as asked. The message names the option and the remedy."""
