"""A module per output format. Each has `render(report, failing) -> str`.

`failing` holds the severities that fail the run.
"""
