"""Every check, as pytest tests, with the known defects of official releases."""
