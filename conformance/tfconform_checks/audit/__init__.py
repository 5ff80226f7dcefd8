"""Files, metadata, binaries and headers, for any platform. These checks never run the target's code."""
