"""The nightly job: check the newest build, compare it with the last good one, and keep the history."""
