#!/usr/bin/env bash
# Acts out a replay storm on a billing flow. It needs stockledger and curl on the
# PATH, and a broker, such as that of `stockledger dev`.
set -euo pipefail
export STOCKLEDGER_FLOW=${STOCKLEDGER_FLOW:-billing}
processor=${PROCESSOR:-127.0.0.1:8091}
data=$(mktemp -d)
pid=
stop() { [ -z "$pid" ] || { kill "$pid" && wait "$pid"; }; }
trap 'stop; rm -rf "$data"' EXIT

fields=(
  --field eventId=charge
  --field sellerId=tenant
  --field sku=account
  --field deltaQuantity=cents
  --field eventTime=at
)
charge() {
  stockledger process --data-dir "$data" --listen "$processor" --log-level warn &
  pid=$!
  stockledger send "$(dirname "$0")/charges.csv" "${fields[@]}" --wait
  curl -s "http://$processor/metrics" | grep '_consumer_events_total{'
}

echo "== Five charges"
stockledger init "${fields[@]}"
charge

echo "== An operator rewinds, and the producer sends everything again"
stop
stockledger rewind --to-earliest --execute
charge

echo "== Nobody was charged twice"
stockledger replay
