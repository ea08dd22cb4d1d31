"""Snapshots as tables, and SQL over them, for `mbsnap query` and a project's own checks.

1. `statement.py` learns which tables and columns the SQL needs.
2. `tables.py` finds the records of those tables in each file, and `rows.py` turns them into rows.
3. `columns.py` works out each column's type, while the rows wait in `staging.py`.
4. `database.py` loads them into DuckDB and runs the SQL, and `results.py` spells what comes back.
"""
