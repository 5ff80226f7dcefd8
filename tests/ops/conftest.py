def pytest_configure(config):
    """The suite's shared helpers make this mark as they are imported."""
    config.addinivalue_line("markers", "environment: variables that a check sets before the library loads")
