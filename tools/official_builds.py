"""The published builds that generated data is taken from."""

NEWEST_OF_EACH_LINE = (*(f"tensorflow-cpu==2.{minor}.*" for minor in range(13, 23)), "tf-nightly")
