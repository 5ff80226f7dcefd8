"""Schedule checks on workers, and turn whatever happens to them into results."""
