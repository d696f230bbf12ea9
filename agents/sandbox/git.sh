#!/bin/sh
# Written by `elfbot install --sandbox`. The sandbox mounts stand-ins over protected
# files, and git would fail on them or commit them. This makes git overlook them.
own={{quote .Dir}}/bin:
PATH=${PATH%%"$own"*}${PATH#*"$own"}
case $1 in log | show | branch | blame | config | remote | rev-parse | rev-list | cat-file) exec git "$@" ;; esac
[ -r /proc/self/mountinfo ] && root=$(git rev-parse --show-toplevel 2>/dev/null) || exec git "$@"

# A stand-in is a mount whose source has another name than its place.
hidden=$(root="$root" awk '{
	source = $4; sub(/.*\//, "", source)
	name = $5; sub(/.*\//, "", name)
	place = $5; gsub(/\\040/, " ", place)
	if (source == name || index(place, ENVIRON["root"] "/") != 1) next
	place = substr(place, length(ENVIRON["root"]) + 1)
	gsub(/[][*?]/, "\\\\&", place)
	print place
}' /proc/self/mountinfo
# A command that was killed leaves its stand-ins behind as empty files.
for name in {{.SelfRun}}; do [ ! -f "$root/$name" ] || [ -s "$root/$name" ] || echo "/$name"; done)
[ -n "$hidden" ] && work=$(mktemp -d) || exec git "$@"

mark() { [ ! -s "$work/tracked" ] || git -C "$root" update-index "$1" --stdin <"$work/tracked" 2>/dev/null; }
trap 'mark --no-assume-unchanged; rm -rf "$work"' EXIT
trap 'exit 130' HUP INT TERM

# Ignoring does nothing for a tracked file, so those are marked for as long as git runs.
printf '%s\n' "$hidden" >"$work/ignore"
git -C "$root" ls-files -vciX "$work/ignore" | sed -n 's/^H //p' >"$work/tracked"
mark --assume-unchanged
cat "$(git config --path core.excludesFile || echo {{quote .GitIgnore}})" >>"$work/ignore" 2>/dev/null
git -c core.excludesFile="$work/ignore" "$@"
