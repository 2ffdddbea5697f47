"""Reading and writing models and logs. `models.py` picks the format."""
