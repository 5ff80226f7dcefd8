"""Build a TensorFlow wheel in Docker: envs + source -> plan -> wheel -> check."""
