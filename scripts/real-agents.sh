#!/bin/sh
# Runs the real Claude Code, Codex and Gemini CLIs, and the manual's recipe for @openai/agents,
# against elfbot, a fake Telegram and a scripted model. Needs Linux, Node 20, Python with venv, curl, iproute2, tmux, gh, gpg, ssh,
# bubblewrap and socat, and no account. The sample projects also need cargo, gradle, mise, uv, and Debian's chromium-headless-shell,
# maven, libmaven-compiler-plugin-java, libmaven-resources-plugin-java and libsurefire-java.
# Set AGENTS_PREFIX to keep the agents between runs. Arguments go to the test, as in -test.run=/claude.
set -eu
cd "$(dirname "$0")/.."

# Not in /tmp, which Codex's sandbox may write.
work=$(mktemp -d /var/tmp/elfbot.XXXXXX)
trap 'rm -rf "$work"' EXIT
export AGENTS_PREFIX="${AGENTS_PREFIX:-$work/agents}"
if [ ! -x "$AGENTS_PREFIX/node_modules/.bin/claude" ] || ! cmp -s scripts/agent-rig/package.json "$AGENTS_PREFIX/package.json"; then
	mkdir -p "$AGENTS_PREFIX"
	cp scripts/agent-rig/package.json "$AGENTS_PREFIX"
	(cd "$AGENTS_PREFIX" && npm install)
fi

# The project on which the agents work for a day, with its own development tools.
project=minimist-1.2.8
export DAY_PROJECT="$AGENTS_PREFIX/$project"
if [ ! -d "$DAY_PROJECT" ]; then
	(cd "$work" && npm pack --silent "${project%-*}@${project##*-}" && tar xzf "$project.tgz" && cd package && npm install --ignore-scripts --no-audit --loglevel=error)
	mv "$work/package" "$DAY_PROJECT"
fi

# Everything is fetched first, because the agents run where loopback is the only network.
# Its second address is for a stand-in package registry.
go build -o /dev/null ./cmd/elfbot
go test -tags realagents -c -o "$work/test" ./e2e/agents
if [ "$(id -u)" = 0 ]; then user=; else user=--map-root-user; fi
cd e2e/agents
TMPDIR=$work unshare $user --net sh -c 'ip link set lo up && ip address add 192.0.2.10/32 dev lo && exec "$@"' sh "$work/test" -test.v -test.timeout=90m -test.run=TestReal "$@"
