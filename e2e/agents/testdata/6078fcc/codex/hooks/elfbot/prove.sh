# Written by `elfbot install --sandbox`. The hook puts a line before each command
# that sources this file: $1 names the call, and $2 is the hook's network namespace.
elfbot_dir='/home/dev/.codex/hooks/elfbot'
elfbot_open=
for elfbot_file in "$elfbot_dir/hidden/canary" \
	'/srv/elfbot/agent.token' \
	'/srv/elfbot/login.json' \
	'/etc/gshadow' \
	'/etc/shadow' \
	'/etc/ssh' \
	'/etc/ssl/private' \
	'/srv/elfbot' \
	'/home/dev/.boto' \
	'/home/dev/.cache/huggingface/token' \
	'/home/dev/.cargo/credentials' \
	'/home/dev/.cargo/credentials.toml' \
	'/home/dev/.claude/.credentials.json' \
	'/home/dev/.codex/auth.json' \
	'/home/dev/.composer/auth.json' \
	'/home/dev/.config/composer/auth.json' \
	'/home/dev/.config/containers/auth.json' \
	'/home/dev/.config/gh/hosts.yml' \
	'/home/dev/.config/git/credentials' \
	'/home/dev/.config/hub' \
	'/home/dev/.config/pypoetry/auth.toml' \
	'/home/dev/.databrickscfg' \
	'/home/dev/.docker/config.json' \
	'/home/dev/.fly/config.yml' \
	'/home/dev/.gem/credentials' \
	'/home/dev/.gemini/oauth_creds.json' \
	'/home/dev/.git-credentials' \
	'/home/dev/.kaggle/kaggle.json' \
	'/home/dev/.kube/config' \
	'/home/dev/.local/share/opencode/auth.json' \
	'/home/dev/.m2/settings.xml' \
	'/home/dev/.my.cnf' \
	'/home/dev/.netrc' \
	'/home/dev/.npmrc' \
	'/home/dev/.pgpass' \
	'/home/dev/.pulumi/credentials.json' \
	'/home/dev/.pypirc' \
	'/home/dev/.s3cfg' \
	'/home/dev/.terraform.d/credentials.tfrc.json' \
	'/home/dev/.vault-token' \
	'/home/dev/.yarnrc.yml' \
	'/home/dev/_netrc'; do
	if [ -s "$elfbot_file" ] && [ -f "$elfbot_file" ] && { true <"$elfbot_file"; } 2>/dev/null; then
		elfbot_open='read protected files'
	fi
done
if [ -n "$elfbot_open" ]; then
	:
elif [ -w "$elfbot_dir/passes" ] || [ -w '/home/dev' ]; then
	elfbot_open='write outside the project'
else
	case $(command readlink /proc/self/ns/net) in
	"net:[$2]") elfbot_open='reach any host' ;;
	net:*) [ -n "$2" ] || elfbot_open='reach any host' ;;
	*) elfbot_open='reach any host' ;;
	esac
fi

if [ -z "$elfbot_open" ]; then
	# Builds outside the sandbox must never trust a cache that code inside could write.
	export BUN_INSTALL_CACHE_DIR='/home/dev/.cache/elfbot-sandbox/bun'
	export CARGO_HOME='/home/dev/.cache/elfbot-sandbox/cargo'
	export GOCACHE='/home/dev/.cache/elfbot-sandbox/go-build'
	export GOMODCACHE='/home/dev/.cache/elfbot-sandbox/go/pkg/mod'
	export GOPATH='/home/dev/.cache/elfbot-sandbox/go'
	export NO_PROXY='localhost,127.0.0.1,::1'
	export PIP_CACHE_DIR='/home/dev/.cache/elfbot-sandbox/pip'
	export PNPM_HOME='/home/dev/.cache/elfbot-sandbox/pnpm'
	export UV_CACHE_DIR='/home/dev/.cache/elfbot-sandbox/uv'
	export XDG_CACHE_HOME='/home/dev/.cache/elfbot-sandbox'
	export YARN_CACHE_FOLDER='/home/dev/.cache/elfbot-sandbox/yarn'
	export no_proxy='localhost,127.0.0.1,::1'
	export npm_config_cache='/home/dev/.cache/elfbot-sandbox/npm'
elif ! command rm "$elfbot_dir/passes/$1" 2>/dev/null; then
	echo "elfbot: this command did not run. It was allowed only inside the sandbox, and here it could $elfbot_open." \
		"To ask a person to let it run outside, send it again with this as its first line: # elfbot: outside" \
		"(If the sandbox should be on, tell the user to run \`elfbot doctor\`.)" >&2
	exit 77
fi
export PATH="$elfbot_dir/bin:$PATH"
unset elfbot_dir elfbot_file elfbot_open
set --
