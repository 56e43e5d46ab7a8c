"""What a reviewer asks of a policy: its findings, its differences, and the reasons for a row."""
