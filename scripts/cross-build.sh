#!/usr/bin/env bash
# Checks that every package builds for Windows and macOS.
set -euo pipefail
cd "$(dirname "$0")/.."

# Nothing is kept or run, so this saves the time that the profile, optimisation and debug information would take.
for target in windows/amd64 darwin/arm64; do
  GOOS=${target%/*} GOARCH=${target#*/} CGO_ENABLED=0 go build -pgo=off -gcflags='all=-N -l -dwarf=false' ./...
  echo "built for $target"
done
