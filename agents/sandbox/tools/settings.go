package tools

import (
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/elfbot/elfbot/internal/files"
	"github.com/elfbot/elfbot/internal/settings"
	"github.com/elfbot/elfbot/security/redact"
)

// Npmrc names the user's settings for npm, pnpm and Yarn 1.
func Npmrc(home string) string { return filepath.Join(home, ".npmrc") }

func mavenSettings(home string) string { return filepath.Join(home, ".m2", "settings.xml") }

// CopySettings writes into dir a copy of each tool's hidden settings, and maps the files to their copies. A copy holds only
// what is known to be no credential, and nothing of a file that the user has denied.
// Maven always gets one, since that is its only way to learn of the sandbox's proxy.
func CopySettings(home, dir string, hidden, denied func(string) bool) (copies map[string]string, err error) {
	copies = map[string]string{}
	for file, clean := range map[string]func([]byte) string{
		Npmrc(home): cleanNpmrc, filepath.Join(home, ".yarnrc.yml"): cleanYarnrc, mavenSettings(home): cleanMaven,
	} {
		text, missing := files.ReadText(file)
		if file != mavenSettings(home) && (missing != nil || !hidden(file)) {
			continue
		}
		if denied(file) {
			text = nil
		}
		copies[file] = filepath.Join(dir, strings.TrimPrefix(filepath.Base(file), "."))
		cleaned := clean(text)
		if old, missing := os.ReadFile(copies[file]); missing != nil || string(old) != cleaned {
			err = errors.Join(err, settings.ReplaceFile(copies[file], cleaned, 0o600))
		}
	}
	return copies, err
}

// plainKeys are the settings of npm, pnpm and Yarn, in lower case and without dashes, whose text is no credential.
var plainKeys = strings.Fields(`saveprefix tag loglevel cafile nodelinker hoistpattern publichoistpattern resolutionmode scriptshell omit include
	installstrategy lockfileversion before auditlevel scope access initlicense initauthorname minreleaseage minimumreleaseage
	fetchretries fetchtimeout maxsockets networkconcurrency defaultsemverrangeprefix npmminimalagegate httpscafilepath httptimeout`)

// cleanValue returns a setting's value as scripts may see it, and whether they may.
func cleanValue(key, value string) (string, bool) {
	key = strings.ToLower(strings.NewReplacer("-", "", "_", "", "[]", "").Replace(key))
	switch {
	case strings.HasPrefix(key, "//"):
		return "", false
	case key == "registry" || strings.HasSuffix(key, ":registry") || key == "npmregistryserver":
		return cleanURL(value), true
	}
	return value, value == "true" || value == "false" || slices.Contains(plainKeys, key)
}

// cleanURL drops an address's login and query. Some registries put a token in the path, so whatever could be one is replaced.
func cleanURL(address string) string {
	u, err := url.Parse(strings.Trim(strings.TrimSpace(address), `"'`))
	if err != nil || u.Scheme == "" || u.Opaque != "" {
		return "https://hidden.invalid/"
	}
	parts := strings.Split(u.Path, "/")
	token := regexp.MustCompile(`^[\w=+.-]{12,}$`)
	for i, part := range parts {
		mixed := strings.ContainsAny(part, "0123456789") || part != strings.ToLower(part)
		if token.MatchString(part) && mixed || redact.Text(part) != part {
			parts[i] = "hidden"
		}
	}
	return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: strings.Join(parts, "/")}).String()
}

func cleanNpmrc(text []byte) (clean string) {
	for line := range strings.Lines(string(text)) {
		key, value, _ := strings.Cut(line, "=")
		value, _, _ = strings.Cut(strings.ReplaceAll(value, ";", "#"), "#") // a comment may hold an old token
		key = strings.TrimSpace(key)
		if value, ok := cleanValue(key, strings.TrimSpace(value)); ok && !strings.ContainsAny(key, "#; \t") {
			clean += key + "=" + value + "\n"
		}
	}
	return clean
}

func cleanYarnrc(text []byte) string {
	var document yaml.Node
	if yaml.Unmarshal(text, &document) != nil || len(document.Content) == 0 {
		return ""
	}
	var clean func(mapping *yaml.Node, named bool) *yaml.Node
	clean = func(mapping *yaml.Node, named bool) *yaml.Node {
		kept := &yaml.Node{Kind: yaml.MappingNode}
		for pair := range slices.Chunk(mapping.Content, 2) {
			key, value := &yaml.Node{Kind: yaml.ScalarNode, Value: pair[0].Value}, pair[len(pair)-1]
			if text, ok := cleanValue(key.Value, value.Value); ok && value.Kind == yaml.ScalarNode && key.Value != "npmAlwaysAuth" {
				kept.Content = append(kept.Content, key, &yaml.Node{Kind: yaml.ScalarNode, Value: text})
			} else if value.Kind == yaml.MappingNode && (named || key.Value == "npmScopes") {
				kept.Content = append(kept.Content, key, clean(value, !named))
			}
		}
		return kept
	}
	out, _ := yaml.Marshal(clean(document.Content[0], false)) // plain nodes always can be
	return string(out)
}

type mavenRepository struct {
	ID        string `xml:"id"`
	MirrorOf  string `xml:"mirrorOf,omitempty"`
	URL       string `xml:"url"`
	Releases  *bool  `xml:"releases>enabled"`
	Snapshots *bool  `xml:"snapshots>enabled"`
}

// mavenFile has only the parts of Maven's settings that say where packages come from.
type mavenFile struct {
	XMLName xml.Name          `xml:"settings"`
	Offline bool              `xml:"offline,omitempty"`
	Groups  []string          `xml:"pluginGroups>pluginGroup"`
	Mirrors []mavenRepository `xml:"mirrors>mirror"`
	Profile []struct {
		ID           string            `xml:"id"`
		ByDefault    bool              `xml:"activation>activeByDefault"`
		Repositories []mavenRepository `xml:"repositories>repository"`
		Plugins      []mavenRepository `xml:"pluginRepositories>pluginRepository"`
	} `xml:"profiles>profile"`
	Active []string `xml:"activeProfiles>activeProfile"`
}

// mavenProxy is filled in by Maven from variables that the proof sets, but for the port, which [Caches.MavenLine] puts in.
const mavenProxy = `<proxy><id>sandbox-PROTOCOL</id><protocol>PROTOCOL</protocol><host>${env.ELFBOT_PROXY_HOST}</host><port>ELFBOT_PROXY_PORT</port>` +
	`<username>${env.ELFBOT_PROXY_USER}</username><password>${env.ELFBOT_PROXY_PASSWORD}</password><nonProxyHosts>localhost|127.0.0.1</nonProxyHosts></proxy>`

func cleanMaven(text []byte) string {
	var file mavenFile
	decoder := xml.NewDecoder(bytes.NewReader(text))
	decoder.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return r, nil }
	if decoder.Decode(&file) != nil {
		file = mavenFile{}
	}
	lists := [][]mavenRepository{file.Mirrors}
	for _, profile := range file.Profile {
		lists = append(lists, profile.Repositories, profile.Plugins)
	}
	for _, list := range lists {
		for i := range list {
			list[i].URL = cleanURL(list[i].URL)
		}
	}
	file.XMLName = xml.Name{}
	out, _ := xml.Marshal(file) // these types always can be
	proxies := strings.ReplaceAll(mavenProxy, "PROTOCOL", "https") + strings.ReplaceAll(mavenProxy, "PROTOCOL", "http")
	return strings.TrimSuffix(string(out), "</settings>") + "\n<proxies>" + proxies + "</proxies>\n</settings>\n"
}

// MavenLine returns the shell line that gives Maven its copy of the settings, if it is among the wanted caches. The proxy is
// known only inside. One that needs no login is left to Java's own properties, since its port changes with each command.
func (cs Caches) MavenLine(wanted []string, copies map[string]string, quote func(string) string) string {
	if !slices.Contains(wanted, mavenVariable) {
		return ""
	}
	return `command mkdir -p "$MAVEN_USER_HOME" && elfbot_file=$(command mktemp "$MAVEN_USER_HOME/new.XXXXXX") && ` +
		`command sed "${ELFBOT_PROXY_USER:+s/ELFBOT_PROXY_PORT/$ELFBOT_PROXY_PORT/g;}/ELFBOT_PROXY_PORT/d" ` + quote(copies[mavenSettings(cs.Home)]) +
		` >"$elfbot_file" && command mv -f "$elfbot_file" "$MAVEN_USER_HOME/settings.xml"`
}
