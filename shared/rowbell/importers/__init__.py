"""Reads what other tools check into a draft of rowbell.yaml."""
