"""Time tfconform beside upstream's wheel gate. docs/benchmarks.md gives the method."""
