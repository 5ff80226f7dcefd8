#!/bin/bash
# Start a private Docker engine with all its state in the folder $1, and wait until it answers.
# It leaves the host's networking alone, so containers that need the network use the host's.
# Its socket is $1/docker.sock, and $1/dockerd.pid names the process to end.
set -euo pipefail
folder=$1
mkdir -p "$folder"
echo '{}' >"$folder/daemon.json"
setsid dockerd --config-file "$folder/daemon.json" --host "unix://$folder/docker.sock" \
  --data-root "$folder/data" --exec-root "$folder/exec" --pidfile "$folder/dockerd.pid" \
  --iptables=false --ip6tables=false --ip-forward=false --ip-masq=false --bridge=none \
  </dev/null >"$folder/dockerd.log" 2>&1 &
for _ in $(seq 240); do
  docker --host "unix://$folder/docker.sock" info >/dev/null 2>&1 && exit 0
  kill -0 $! 2>/dev/null || break
  sleep 0.25
done
kill $! 2>/dev/null || true
tail -n 5 "$folder/dockerd.log" >&2
exit 1
