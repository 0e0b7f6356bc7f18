#!/usr/bin/env bash
# Builds every release archive as a snapshot, in dist. Then unpacks this machine's outside the checkout, and checks
# that it reports its version and that `dev` takes an event and serves the console. Needs goreleaser, curl and jq.
set -euo pipefail
cd "$(dirname "$0")/.."

# These archives are not shipped, so they do without the profile, optimisation and debug information.
GOFLAGS="-pgo=off '-gcflags=all=-N -l -dwarf=false'" goreleaser release --snapshot --clean
version=$(jq -r .version dist/metadata.json)
archive=$PWD/dist/stockledger_${version}_$(go env GOHOSTOS)_$(go env GOHOSTARCH).tar.gz

elsewhere=$(mktemp -d)
trap 'rm -rf "$elsewhere"' EXIT
cd "$elsewhere"
tar -xzf "$archive" --strip-components=1

# expect WHAT TEXT COMMAND... fails unless the command prints that text.
expect() {
  local what=$1 text=$2 output
  shift 2
  output=$("$@")
  if [[ $output != *"$text"* ]]; then
    printf '%s lacks "%s":\n%s\n' "$what" "$text" "$output" >&2
    exit 1
  fi
}
expect "the version" "stockledger version v$version" ./stockledger --version

./stockledger dev --listen 127.0.0.1:0 --kafka-listen 127.0.0.1:0 >dev.log 2>&1 &
dev=$!
trap 'cat dev.log; kill "$dev" && wait "$dev"; rm -rf "$elsewhere"' EXIT
deadline=$((SECONDS + 120))
until grep -qs "In another terminal" dev.log; do
  if ! kill -0 "$dev" || ((SECONDS > deadline)); then
    echo "dev did not start" >&2
    exit 1
  fi
  sleep 0.2
done
url=$(grep -m 1 -o 'http://[0-9.:]*' dev.log)

request() { curl --silent --show-error --fail-with-body --max-time 60 "$@"; }
event='{"eventId":"e1","sellerId":"acme","sku":"MUG","deltaQuantity":7,"eventTime":"2026-01-01T00:00:00Z"}'
expect "the event's outcome" '"accepted"' \
  request -H "Content-Type: application/json" -d "$event" "$url/v1/events?wait=30s"
expect "the stock" '"quantity":7' request "$url/v1/stock/acme/MUG"
expect "the server's status" "v$version" request "$url/v1/status"
expect "the console" "<title>" request "$url/"
expect "the manual" 'id="drift"' request "$url/docs/runbook.md"
echo "the archive of v$version works"
