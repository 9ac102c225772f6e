"""The networks.

Time goes to operator overhead, not arithmetic. So several independent members run side by side as the first axis of
every tensor, and the batch is the last: (members, ..., batch). One definition serves training and export.
"""
