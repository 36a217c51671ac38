"""Reading tables from CSV and xlsx files, and writing them as CSV."""
