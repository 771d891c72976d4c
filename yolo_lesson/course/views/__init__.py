"""The figures and widgets of the lessons."""
