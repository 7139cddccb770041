"""Print a budget in the terminal."""

from sixnd.budget import Budget
from sixnd.pipelines.cli import terminal


def print_budget(budget: Budget) -> None:
    """The tables, formulas and assumptions on standard output, then warnings on standard error."""
    for table in budget.tables:
        terminal.print_table(table.rows, columns=table.columns, title=table.title)
        if table.note:
            terminal.print_paragraph(table.note)
        terminal.print_line()

    steps = []
    for formula in budget.formulas:
        steps.append((formula.name, f"= {formula.formula}"))
        steps.append(("", f"= {formula.numbers} = {formula.result}"))
    terminal.print_table(steps, title="How this was computed")
    terminal.print_line()

    terminal.print_heading("Assumptions")
    for assumption in budget.assumptions:
        terminal.print_paragraph(assumption, bullet="- ")
    print_warnings(budget)


def print_warnings(budget: Budget) -> None:
    for warning in budget.warnings:
        terminal.print_warning(warning)
