"""The interfaces that plug-ins implement, driven through callbacks."""
