package shell

import (
	"slices"
	"strings"

	"github.com/elfbot/elfbot/security/firewall/place"
)

const (
	unknown = place.Unknown
	hidden  = place.Hidden
)

// wellKnown is the usual value of a variable that names a place.
func wellKnown(machine *place.Machine, name string) (string, bool) {
	switch name {
	case "HOME", "USERPROFILE", "HOMEPATH", "ZDOTDIR":
		return machine.Home, true
	case "USER", "LOGNAME", "USERNAME":
		return place.Base(machine.Home), machine.Home != "~"
	case "TMPDIR", "TEMP", "TMP", "RUNNER_TEMP":
		return "/tmp", true
	case "HOMEDRIVE":
		return "", true
	case "SYSTEMDRIVE":
		return "c:", true
	case "SYSTEMROOT", "WINDIR":
		return "c:/Windows", true
	case "PROGRAMFILES", "PROGRAMFILES(X86)", "PROGRAMW6432":
		return "c:/Program Files", true
	case "PROGRAMDATA", "ALLUSERSPROFILE":
		return "c:/ProgramData", true
	case "COMSPEC":
		return "c:/Windows/System32/cmd.exe", true
	case "SHELL", "BASH":
		return "/bin/bash", true
	case "0", "BASH_SOURCE":
		return "./bash", true
	case "IFS":
		return " ", true
	case "RANDOM", "$", "!", "?", "#", "PPID", "UID", "EUID", "SECONDS", "LINENO", "BASHPID":
		return someNumber, true
	}
	below, ok := placesInHome[name]
	return machine.Home + below, ok
}

// someNumber stands for digits. As a wildcard it keeps a path in its directory, which a marker would not.
const someNumber = "[0-9]*"

var placesInHome = map[string]string{
	"XDG_CONFIG_HOME": "/.config", "XDG_DATA_HOME": "/.local/share", "XDG_CACHE_HOME": "/.cache",
	"APPDATA": "/AppData/Roaming", "LOCALAPPDATA": "/AppData/Local", "ONEDRIVE": "/OneDrive",
	"GNUPGHOME": "/.gnupg", "KUBECONFIG": "/.kube/config", "DOCKER_CONFIG": "/.docker", "HISTFILE": "/.bash_history",
	"AWS_SHARED_CREDENTIALS_FILE": "/.aws/credentials", "AWS_CONFIG_FILE": "/.aws/config",
	"GOOGLE_APPLICATION_CREDENTIALS": "/.config/gcloud/application_default_credentials.json",
	"CLAUDE_CONFIG_DIR":              "/.claude", "CODEX_HOME": "/.codex",
	"ELFBOT_DATA": "/.config/elfbot", "ELFBOT_CONFIG": "/.config/elfbot/elfbot.yaml",
}

// ExpandPlaces replaces a leading ~, $HOME, %APPDATA% or the like in a tool's path argument.
func ExpandPlaces(machine *place.Machine, p string) string {
	end := strings.IndexAny(p, `/\`)
	if end < 0 {
		end = len(p)
	}
	if end > 1 && (p[0] == '$' || p[0] == '%') {
		if value, ok := wellKnown(machine, strings.TrimPrefix(strings.ToUpper(strings.Trim(p[:end], "$%{}")), "ENV:")); ok {
			return value + p[end:]
		}
	}
	return machine.ExpandHome(p)
}

// harmlessVariable knows the variables that cannot make a program run or load anything else.
func harmlessVariable(name string) bool {
	return strings.HasPrefix(name, "LC_") || slices.Contains([]string{
		"CI", "LANG", "LANGUAGE", "TZ", "TERM", "COLUMNS", "NO_COLOR", "FORCE_COLOR", "CLICOLOR", "DEBUG", "VERBOSE", "LOG_LEVEL", "NODE_ENV",
		"RUST_LOG", "RUST_BACKTRACE", "CGO_ENABLED", "GOOS", "GOARCH", "PYTHONUNBUFFERED", "PYTHONDONTWRITEBYTECODE", "PYTHONHASHSEED", "IFS",
	}, name)
}

// steersPrograms knows the variables that are likely to be exported already,
// or that the shell itself obeys, so that assigning one changes later commands.
func steersPrograms(name string) bool {
	name = strings.ToUpper(name)
	for part := range strings.FieldsSeq("PATH PROXY OPTIONS OPTS FLAGS PAGER EDITOR CONFIG HOME LD_ BASH GIT_ PYTHON NODE_ NPM_ PERL RUBY GLOBIGNORE PROMPT PS4 SHELL _HOST _URL") {
		if strings.Contains(name, part) {
			return true
		}
	}
	return name == "ENV" || name == "PWD" || name == "TMPDIR"
}

func secretVariable(name string) bool {
	name = strings.ToUpper(name)
	return strings.Contains(name, "TOKEN") || strings.Contains(name, "SECRET") || strings.Contains(name, "PASSW") || strings.HasSuffix(name, "_KEY")
}
