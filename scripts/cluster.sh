#!/bin/bash
# Usage: cluster.sh STELE FOLDER MINIO
# Runs etcd, MinIO and three nodes on loopback until Ctrl-C, with their data and logs in FOLDER.
# They take six ports in a row, from $PORT (default 7400).
# shellcheck disable=SC2317  # It does not follow calls through `await` and `trap`.
set -euo pipefail
stele=$1
folder=$(realpath -m "$2")
minio=$3

fail() {
  echo "$*" >&2
  exit 1
}

first=${PORT:-7400}
if [[ ! $first =~ ^[1-9][0-9]{0,4}$ ]] || ((first > 65530)); then
  fail "PORT must be a number from 1 to 65530, not '$first'."
fi
etcd_port=$((first + 3)) etcd_peer_port=$((first + 4)) minio_port=$((first + 5))
for ((port = first; port <= minio_port; port++)); do
  # 0A is the state LISTEN.
  if grep -Eqs ":$(printf %04X "$port") [0:]+ 0A" /proc/net/tcp /proc/net/tcp6; then
    fail "Port $port is taken. Free it, or choose six others with: make cluster PORT=FIRST"
  fi
done
command -v etcd >/dev/null || fail "There is no etcd on the PATH. Debian has it as etcd-server."
mkdir -p "$folder/minio/stele"
exec 9>"$folder/lock"
flock --nonblock 9 || fail "A cluster is already running on $folder."

declare -A pids

# start NAME COMMAND... gives it none of the user's credentials, endpoints or proxies, and a session
# of its own: Ctrl-C then reaches only this script, which stops them in order.
start() {
  local name=$1
  shift
  : >"$folder/$name.log"
  setsid env -i PATH="$PATH" HOME="$folder" "$@" </dev/null &>>"$folder/$name.log" 9>&- &
  pids[$name]=$!
}

runs() { kill -0 "${pids[$1]}" 2>/dev/null; }

# await NAME COMMAND... repeats the command until it succeeds.
await() {
  local name=$1 deadline=$((SECONDS + 120))
  shift
  until "$@" 2>/dev/null; do
    if ! runs "$name" || ((SECONDS > deadline)); then
      tail -n 5 "$folder/$name.log" >&2
      fail "$name did not start: see $folder/$name.log"
    fi
    sleep 0.1
  done
}

# answers PORT PATH
answers() {
  local line
  {
    printf 'GET %s HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n' "$2" >&3 && read -rt 5 line <&3
  } 3<>"/dev/tcp/127.0.0.1/$1" && [[ $line == *" 200 "* ]]
}

is_ready() { [[ $'\n'$(<"$folder/$1.log") == *$'\n'ready* ]]; }

# stop NAME... kills those that have not ended within 30 seconds.
stop() {
  local name deadline=$((SECONDS + 30))
  for name; do
    [[ -v pids[$name] ]] || continue
    kill "${pids[$name]}" 2>/dev/null || true
  done
  for name; do
    [[ -v pids[$name] ]] || continue
    while runs "$name" && ((SECONDS < deadline)); do sleep 0.1; done
    if runs "$name"; then kill -KILL "${pids[$name]}"; fi
    wait "${pids[$name]}" || true
  done
}

finish() {
  trap '' INT TERM HUP PIPE
  set +e
  # The nodes need the other two to flush and leave.
  stop node1 node2 node3 2>/dev/null
  stop minio etcd 2>/dev/null
  echo "Stopped. The data stays in $folder."
}
trap finish EXIT
trap 'exit 0' INT TERM HUP

etcd_url=http://127.0.0.1:$etcd_port
peer_url=http://127.0.0.1:$etcd_peer_port
start etcd etcd --name demo --data-dir "$folder/etcd" \
  --listen-client-urls "$etcd_url" --advertise-client-urls "$etcd_url" \
  --listen-peer-urls "$peer_url" --initial-advertise-peer-urls "$peer_url" \
  --initial-cluster "demo=$peer_url"
start minio MINIO_UPDATE=off MINIO_BROWSER=off MINIO_CALLHOME_ENABLE=off \
  MINIO_ROOT_USER=demokey MINIO_ROOT_PASSWORD=demosecret \
  "$minio" server "$folder/minio" --quiet --address "127.0.0.1:$minio_port" \
  --certs-dir "$folder/certs"
await etcd answers "$etcd_port" /health
await minio answers "$minio_port" /minio/health/cluster

variables=("AWS_ENDPOINT_URL=http://127.0.0.1:$minio_port" AWS_ACCESS_KEY_ID=demokey
  AWS_SECRET_ACCESS_KEY=demosecret)
serve=("$stele" serve --etcd "127.0.0.1:$etcd_port/stele" --store s3://stele/demo
  --hbase-port 0 --thrift-port 0 --bigtable-port 0 --http-port 0)
for number in 1 2 3; do
  start "node$number" "${variables[@]}" "${serve[@]}" --port $((first + number - 1))
done
for number in 1 2 3; do await "node$number" is_ready "node$number"; done

nodes=127.0.0.1:$first,127.0.0.1:$((first + 1)),127.0.0.1:$((first + 2))
hbase=$(sed -n 's/.*bootstrap.servers=//p' "$folder"/node[123].log | paste -sd,)
echo "ready: etcd, MinIO and three nodes, with their data and logs in $folder

Use it:
  $stele shell --connect $nodes
  $stele status --connect $nodes
From HBase's clients:
  hbase.client.registry.impl=org.apache.hadoop.hbase.client.RpcConnectionRegistry
  hbase.client.bootstrap.servers=$hbase
  $(grep -o 'happybase.*' "$folder/node2.log")
From Cloud Bigtable's clients:
  $(grep -o 'export BIGTABLE.*' "$folder/node2.log")
Lose a node:
  kill -9 ${pids[node1]}
Start it again:
  ${variables[*]} \\
    ${serve[*]} --port $first

Ctrl-C stops them all."
while runs etcd && runs minio; do sleep 1; done
fail "etcd or MinIO has ended: see the logs in $folder."
