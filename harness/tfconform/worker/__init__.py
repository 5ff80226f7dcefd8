"""The process that runs checks: pytest, with a plug-in that takes its orders from the supervisor."""
