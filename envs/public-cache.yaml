description: read the cache that TensorFlow's nightly builds fill
configs+: [tf_public_cache]
