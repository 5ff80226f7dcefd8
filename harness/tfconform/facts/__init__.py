"""What a target's files say, gathered once for the audit to judge. Nothing here runs the target's code."""
