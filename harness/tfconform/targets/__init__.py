"""Turn what the user names into files and facts, without running any of it."""
