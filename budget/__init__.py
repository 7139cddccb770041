"""Turn parameters, tokens or compute into a training budget.

>>> budget = estimate(BudgetSettings(params="70B", tokens="15T", gpus=4096))
>>> round(budget.days), budget.gpus_for_deadline
(45, 6144)
"""

from budget.calculator import check, estimate
from budget.errors import BudgetError
from budget.result import Budget
from budget.settings import BudgetSettings

__all__ = ["Budget", "BudgetError", "BudgetSettings", "check", "estimate"]
