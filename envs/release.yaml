description: a wheel versioned X.Y.Z, with any version_suffix
versioning: release
