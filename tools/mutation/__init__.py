"""Plant faults in a real library, one at a time, and count those that the default checks catch."""
