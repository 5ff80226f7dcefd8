#!/bin/bash
# Stop the engine that start-engine.sh started in the folder $1, if it still runs.
set -euo pipefail
folder=$1
if [[ -f $folder/dockerd.pid ]]; then
  kill "$(cat "$folder/dockerd.pid")"
  for _ in $(seq 240); do
    [[ -f $folder/dockerd.pid ]] || break
    sleep 0.25
  done
fi
# The engine leaves this mount behind after any container on the host's network.
umount "$folder/exec/netns/default" 2>/dev/null || true
