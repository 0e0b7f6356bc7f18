#!/usr/bin/env bash
# Runs Apache Kafka from Maven Central on loopback, for tests and
# benchmarks. Needs Java 17 and Maven.
set -euo pipefail

usage() {
  cat >&2 <<'TEXT'
usage: scripts/kafka.sh COMMAND
  up DIR [NODES]    format DIR, start 1 (default) or 3 nodes, print their addresses
  down DIR          kill every node
  kill DIR NODE     kill one node (1, 2 or 3)
  start DIR NODE    start it again
  classpath         print the Java class path, fetching the jars if needed
  run CLASS ARG...  run one of Kafka's tools

Node N listens on KAFKA_PORT (default 19092) + 2(N-1), its controller one above.
KAFKA_PROPERTIES names a file of extra broker settings; KAFKA_HEAP defaults to 1g.
KAFKA_COMPILER=1 keeps Java to its quick compiler, which halves the cost of a start.
KAFKA_VERSION runs another release, such as 3.7.2, without its tools; give it to
every command. A 2.x release has one node, and ZooKeeper on the controller's port.
TEXT
  exit 2
}

version=${KAFKA_VERSION:-}
pom=$(cd "$(dirname "$0")" && pwd)/kafka/pom.xml
[ -z "$version" ] || pom=$(dirname "$pom")/older.xml
jars=${XDG_CACHE_HOME:-$HOME/.cache}/stockledger/kafka-${version:+$version-}$(cksum <"$pom" | cut -d' ' -f1)

fetch() {
  [ -d "$jars" ] && return
  mkdir -p "$(dirname "$jars")"
  local partial
  partial=$(mktemp -d "$jars.XXXXXX")
  mvn -q -B -f "$pom" ${version:+"-Dkafka.version=$version"} \
    dependency:copy-dependencies -DoutputDirectory="$partial" >&2
  [ -d "$jars" ] || mv "$partial" "$jars"
}

run() { java -XX:TieredStopAtLevel=1 -Dorg.slf4j.simpleLogger.defaultLogLevel=error -cp "$jars/*" "$@"; }

needs_zookeeper() { [[ $version == 2.* ]]; }

# Prints the settings with which a node finds the rest of its cluster.
membership() {
  local node=$1 port=$2 voters=$3
  if needs_zookeeper; then
    cat <<TEXT
broker.id=$node
zookeeper.connect=127.0.0.1:$((port + 1))
listeners=PLAINTEXT://127.0.0.1:$port
TEXT
    return
  fi
  cat <<TEXT
process.roles=broker,controller
node.id=$node
controller.quorum.voters=$voters
controller.listener.names=CONTROLLER
listeners=PLAINTEXT://127.0.0.1:$port,CONTROLLER://127.0.0.1:$((port + 1))
TEXT
}

configure() {
  local dir=$1 node=$2 nodes=$3 port=$4 voters=$5
  cat >"$dir/$node.properties" <<TEXT
$(membership "$node" "$port" "$voters")
inter.broker.listener.name=PLAINTEXT
log.dirs=$dir/$node.data
auto.create.topics.enable=false
group.initial.rebalance.delay.ms=0
group.min.session.timeout.ms=1000
offsets.topic.num.partitions=4
offsets.topic.replication.factor=$nodes
transaction.state.log.num.partitions=4
transaction.state.log.replication.factor=$nodes
transaction.state.log.min.isr=$((nodes / 2 + 1))
share.coordinator.state.topic.replication.factor=$nodes
log.segment.delete.delay.ms=1000
TEXT
  [ -z "${KAFKA_PROPERTIES:-}" ] || cat "$KAFKA_PROPERTIES" >>"$dir/$node.properties"
}

launch_zookeeper() {
  local dir=$1 port=$2
  cat >"$dir/zookeeper.cfg" <<TEXT
dataDir=$dir/zookeeper.data
clientPortAddress=127.0.0.1
clientPort=$port
admin.enableServer=false
maxSessionTimeout=6000
TEXT
  nohup java -Xmx256m -Dzookeeper.jmx.log4j.disable=true -cp "$jars/*" \
    org.apache.zookeeper.server.ZooKeeperServerMain "$dir/zookeeper.cfg" >"$dir/zookeeper.log" 2>&1 </dev/null &
  echo $! >"$dir/zookeeper.pid"
}

launch() {
  local dir=$1 node=$2
  : >"$dir/$node.log"
  nohup java "-Xmx${KAFKA_HEAP:-1g}" -XX:+UseParallelGC "-XX:TieredStopAtLevel=${KAFKA_COMPILER:-4}" \
    -Dorg.slf4j.simpleLogger.defaultLogLevel=warn \
    -Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info \
    -Dorg.slf4j.simpleLogger.log.kafka.server.KafkaServer=info -cp "$jars/*" \
    kafka.Kafka "$dir/$node.properties" >>"$dir/$node.log" 2>&1 </dev/null &
  echo $! >"$dir/$node.pid"
}

await() {
  local dir=$1 node=$2
  for _ in $(seq 900); do
    grep -qE 'Kafka Server started|KafkaServer id=[0-9]+] started' "$dir/$node.log" && return
    kill -0 "$(cat "$dir/$node.pid")" 2>/dev/null || break
    sleep 0.2
  done
  echo "node $node did not start:" >&2
  tail -n 30 "$dir/$node.log" >&2
  exit 1
}

halt() {
  local pid
  pid=$(cat "$1")
  # A stale file may name a process id that now belongs to something else.
  while ps -o args= -p "$pid" | grep -qE 'kafka.Kafka|ZooKeeperServerMain'; do
    kill -9 "$pid" 2>/dev/null || true
    sleep 0.1
  done
  rm -f "$1"
}

up() {
  local dir nodes=${2:-1} base=${KAFKA_PORT:-19092} voters='' brokers='' node
  mkdir -p "$1"
  dir=$(cd "$1" && pwd)
  if needs_zookeeper; then
    [ "$nodes" = 1 ] || usage
    launch_zookeeper "$dir" $((base + 1))
  fi
  for node in $(seq "$nodes"); do
    voters+=,$node@127.0.0.1:$((base + 2 * node - 1))
    brokers+=,127.0.0.1:$((base + 2 * node - 2))
  done
  for node in $(seq "$nodes"); do
    configure "$dir" "$node" "$nodes" $((base + 2 * node - 2)) "${voters#,}"
    needs_zookeeper || run kafka.tools.StorageTool format --ignore-formatted \
      --cluster-id c3RvY2tsZWRnZXItdGVzdA --config "$dir/$node.properties" >/dev/null
    launch "$dir" "$node"
  done
  for node in $(seq "$nodes"); do await "$dir" "$node"; done
  echo "${brokers#,}"
}

case "${1:-}:$#" in
up:[23]) fetch && up "${@:2}" ;;
down:2) for file in "$2"/*.pid; do [ ! -f "$file" ] || halt "$file"; done ;;
kill:3) halt "$2/$3.pid" ;;
start:3) launch "$2" "$3" && await "$2" "$3" ;;
classpath:1) fetch && echo "$jars/*" ;;
run:*) fetch && run "${@:2}" ;;
*) usage ;;
esac
