"""The stages as a deployed stack runs them. Each reads its input from the store, writes, and only then sends.

A message may come twice, late or out of order, so each stage sends again what it finds already written.
"""
