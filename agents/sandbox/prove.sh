# Written by `elfbot install --sandbox`. The hook puts a line before each command
# that sources this file: $1 names the call, and $2 is the hook's network namespace.
elfbot_dir={{quote (print .Options.Kit)}}
elfbot_open= elfbot_fault= elfbot_hides=
elfbot_readable() {
	for elfbot_file do
		if [ -s "$elfbot_file" ] && [ -f "$elfbot_file" ] && { true <"$elfbot_file"; } 2>/dev/null; then
			elfbot_fault="read $elfbot_file"
		fi
	done
}
elfbot_moved() {
	for elfbot_file do
		[ -e "$elfbot_file" ] || elfbot_fault="read $elfbot_file, which has just been moved"
	done
}
elfbot_writable() {
	for elfbot_file do
		if [ -z "$elfbot_open" ] && [ -w "$elfbot_file" ]; then elfbot_fault="write $elfbot_file"; fi
	done
}

elfbot_readable "$elfbot_dir/hidden/canary"{{range .Options.Tokens}} {{quote .}}{{end}}
if [ -n "$elfbot_fault" ]; then
	elfbot_open='read protected files' elfbot_fault=
elif elfbot_hides=yes && [ -w "$elfbot_dir/passes" ] || [ -w {{quote .Options.Home}} ]; then
	elfbot_open='write outside the project'
else
{{- if .Mounts}}
	case $(command readlink /proc/self/ns/net) in
	"net:[$2]") elfbot_open='reach any host' ;;
	net:*) [ -n "$2" ] || elfbot_open='reach any host' ;;
{{- else if .OpensLocalPorts}}
	# This sends nothing, and the address is one that is kept for examples.
	case $(LC_ALL=C /bin/bash -c ': </dev/udp/192.0.2.1/9' 2>&1) in
	*'not permitted'*) ;;
{{- else}}
	case $(LC_ALL=C /bin/bash -c ': </dev/tcp/127.0.0.1/0' 2>&1) in
	*'not permitted'*) ;;
{{- end}}
	*) elfbot_open='reach any host' ;;
	esac
fi

if [ -z "$elfbot_hides" ] && [ -s "$elfbot_dir/passes/$1" ] || { [ -n "$elfbot_open" ] && ! command rm "$elfbot_dir/passes/$1" 2>/dev/null; }; then
	echo "elfbot: this command did not run. It was allowed only inside the sandbox, and here it could $elfbot_open." \
		"To ask a person to let it run outside, send it again with this as its first line: {{.OutsideMark}}" \
		"(If the sandbox should be on, tell the user to run \`elfbot doctor\`.)" >&2
	exit 77
fi
{{- if .Wraps}}
if [ -z "$elfbot_open" ] && [ ! -c {{quote .Wrapper}} ]; then
	echo "elfbot: this command did not run. Codex has started its sandbox without elfbot, and here it could write files that run later." \
		"Ask the user to quit Codex, to run \`codex app-server daemon stop\`, and to resume this session." \
		"(If the project's .codex/config.toml sets PATH, that must start with $elfbot_dir/wrapper. Otherwise, tell the user to run \`elfbot doctor\`.)" >&2
	exit 77
fi
{{- end}}
if [ -n "$elfbot_hides" ]; then
	if [ -f "$elfbot_dir/calls/$1" ]; then
		. "$elfbot_dir/calls/$1"
		elfbot_check
	else
		elfbot_fault='read secrets that nobody has looked for'
	fi
	if [ -n "$elfbot_fault" ]; then
		elfbot_cure='Run the command again.'
{{- if not .Options.Reloads}}
		{{if .Wraps}}[ -z "$elfbot_open" ] || {{end}}elfbot_cure='elfbot has mended the profile, which is read only at the start: ask the user to quit and resume this session.'
{{- end}}
{{- if not (or .Options.Reloads .Wraps)}}
		case $elfbot_fault in 'write '*/.git) elfbot_cure='Ask the user to run `elfbot install codex --project` here, and to start the session again.' ;; esac
{{- end}}
		echo "elfbot: this command did not run. The sandbox is behind the disk, and here it could $elfbot_fault. $elfbot_cure" \
			"(If that does not help, tell the user to run \`elfbot doctor\` in this project.)" >&2
		exit 77
	fi
	elfbot_hiding
fi

if [ -z "$elfbot_open" ]; then
	# Java reads neither TMPDIR nor the proxy's address, and both are known only here.
	export JAVA_TOOL_OPTIONS="-Djava.io.tmpdir=${TMPDIR:-/tmp}${JAVA_TOOL_OPTIONS:+ $JAVA_TOOL_OPTIONS}"
	elfbot_file=${HTTPS_PROXY-} && elfbot_file=${elfbot_file#*://} && elfbot_file=${elfbot_file%/}
	export ELFBOT_PROXY_USER= ELFBOT_PROXY_PASSWORD=
	case $elfbot_file in *:*@*)
		ELFBOT_PROXY_USER=${elfbot_file%%:*} ELFBOT_PROXY_PASSWORD=${elfbot_file#*:}
		ELFBOT_PROXY_PASSWORD=${ELFBOT_PROXY_PASSWORD%@*} elfbot_file=${elfbot_file##*@}
		;;
	esac
	export ELFBOT_PROXY_HOST="${elfbot_file%:*}" ELFBOT_PROXY_PORT="${elfbot_file##*:}"
	for elfbot_file in ${HTTPS_PROXY:+http} ${HTTPS_PROXY:+https}; do
		JAVA_TOOL_OPTIONS="$JAVA_TOOL_OPTIONS -D$elfbot_file.proxyHost=$ELFBOT_PROXY_HOST -D$elfbot_file.proxyPort=$ELFBOT_PROXY_PORT"
		export GRADLE_OPTS="${GRADLE_OPTS-} -D$elfbot_file.proxyUser=$ELFBOT_PROXY_USER -D$elfbot_file.proxyPassword=$ELFBOT_PROXY_PASSWORD"
	done
	if [ -n "${HTTPS_PROXY-}" ]; then export YARN_HTTP_PROXY="$HTTPS_PROXY" YARN_HTTPS_PROXY="$HTTPS_PROXY"; fi # from Yarn 2 on, it reads no other
	elfbot_confined
	if command -v pnpm >/dev/null; then PATH="$elfbot_dir/pnpm:$PATH"; fi
fi
export PATH="$elfbot_dir/bin:$PATH"
unset elfbot_dir elfbot_file elfbot_open elfbot_fault elfbot_hides
unset -f elfbot_readable elfbot_moved elfbot_writable elfbot_check elfbot_hiding elfbot_confined 2>/dev/null || :
set --
