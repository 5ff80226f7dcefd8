description: a tf_nightly wheel, versioned X.Y.Z.devYYYYMMDD
versioning: nightly
