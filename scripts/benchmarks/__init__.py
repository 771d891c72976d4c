"""`python run.py benchmark`: times us beside our peers. Each part's `rows` yields table rows."""
