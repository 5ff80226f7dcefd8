description: keep the result of every action on disk, for all checkouts and envs
disk_cache: true
