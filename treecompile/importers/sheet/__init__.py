"""Reading back the decision table of a workbook that people have edited."""
