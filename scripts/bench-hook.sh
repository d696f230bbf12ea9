#!/bin/sh
# Times all that elfbot adds to a sandboxed command that needs no person, hook and proof, against
# cc-safety-net on the same input. Needs Node, bubblewrap and socat.
# Set PEER_PREFIX to keep the peer between runs.
set -eu
cd "$(dirname "$0")/.."

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
prefix="${PEER_PREFIX:-$work}"
export HOOK_PEER="$prefix/node_modules/.bin/cc-safety-net"
[ -x "$HOOK_PEER" ] || npm install --prefix "$prefix" cc-safety-net@2.4.5

# As scripts/release builds it.
CGO_ENABLED=0 go test ./e2e/agents -run '^$' -bench Hook -benchtime "${ROUNDS:-200}x"
