"""The one reading of the input, which leaves it in the work folder as blocks of rows."""
