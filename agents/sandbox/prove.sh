# Written by `elfbot install --sandbox`. The hook puts a line before each command
# that sources this file: $1 names the call, and $2 is the hook's network namespace.
elfbot_dir={{quote .Dir}}
elfbot_open=
for elfbot_file in "$elfbot_dir/hidden/canary"{{range .Secrets}} \
	{{quote .}}{{end}}; do
	if [ -s "$elfbot_file" ] && [ -f "$elfbot_file" ] && { true <"$elfbot_file"; } 2>/dev/null; then
		elfbot_open='read protected files'
	fi
done
if [ -n "$elfbot_open" ]; then
	:
elif [ -w "$elfbot_dir/passes" ] || [ -w {{quote .Home}} ]; then
	elfbot_open='write outside the project'
else
{{- if .Linux}}
	case $(command readlink /proc/self/ns/net) in
	"net:[$2]") elfbot_open='reach any host' ;;
	net:*) [ -n "$2" ] || elfbot_open='reach any host' ;;
{{- else}}
	case $(LC_ALL=C /bin/bash -c ': </dev/tcp/127.0.0.1/0' 2>&1) in
	*'not permitted'*) ;;
{{- end}}
	*) elfbot_open='reach any host' ;;
	esac
fi

if [ -z "$elfbot_open" ]; then
	# Builds outside the sandbox must never trust a cache that code inside could write.
{{- range $name, $value := .Environment}}
	export {{$name}}={{quote $value}}
{{- end}}
elif ! command rm "$elfbot_dir/passes/$1" 2>/dev/null; then
	echo "elfbot: this command did not run. It was allowed only inside the sandbox, and here it could $elfbot_open." \
		"To ask a person to let it run outside, send it again with this as its first line: {{.OutsideMark}}" \
		"(If the sandbox should be on, tell the user to run \`elfbot doctor\`.)" >&2
	exit 77
fi
export PATH="$elfbot_dir/bin:$PATH"
unset elfbot_dir elfbot_file elfbot_open
set --
