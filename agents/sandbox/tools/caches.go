// Package tools gives the tools inside the sandbox what they have outside: their downloads, and their settings without the credentials.
// Each cache inside is a folder of the sandbox's own, which shows the user's through links. So nothing outside trusts what was written inside.
package tools

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/elfbot/elfbot/agents/built"
	"github.com/elfbot/elfbot/internal/files"
)

// A cache is one place where a tool keeps what it has downloaded. Lists are separated by spaces.
type cache struct {
	// variable moves it, for the user as for the sandbox.
	variable string
	// own is its place among the sandbox's caches, and linux and mac its usual one in a home. An empty mac is the same as linux.
	own, linux, mac string
	// signs are the programs, and the files near a project's root, that call for the user's to be shown. With none, it always is.
	signs string
	// shown are patterns for what gets a link. One that ends in ** links each file, so that every folder can be written.
	shown string
	// copied are patterns for the files that the tool changes in place, which a link would not allow.
	copied string
}

// anyTool is the variable of the cache that most tools share. What it holds is shown by a rule of thumb.
const anyTool = "XDG_CACHE_HOME"

const (
	mavenVariable = "MAVEN_USER_HOME"
	miseVariable  = "MISE_DATA_DIR"
	yarnVariable  = "YARN_CACHE_FOLDER"
)

var caches = []cache{
	{variable: anyTool, own: "any", linux: ".cache"},
	{variable: "GOCACHE", own: "go-build"},
	{variable: "GOLANGCI_LINT_CACHE", own: "golangci-lint"},
	{variable: "GOPATH", own: "go", linux: "go", signs: "go go.mod go.work", shown: "bin/*"},
	{variable: "GOMODCACHE", own: "go/pkg/mod", linux: "go/pkg/mod", signs: "go go.mod go.work", shown: "cache/download/**", copied: "**/*.lock **/list **/*hash"},
	{variable: "CARGO_HOME", own: "cargo", linux: ".cargo", signs: "cargo Cargo.toml", shown: "config config.toml bin/* registry/cache/** registry/index/**", copied: "registry/index/**"},
	{variable: "npm_config_cache", own: "npm", linux: ".npm", signs: "npm npx package-lock.json", shown: "_cacache/content-v2/** _cacache/index-v5/**", copied: "_cacache/index-v5/**"},
	{variable: yarnVariable, own: "yarn", linux: ".cache/yarn", mac: "Library/Caches/Yarn", signs: "yarn yarn.lock", shown: "v*/npm-*"},
	{variable: "YARN_GLOBAL_FOLDER", own: "yarn-berry", linux: ".yarn/berry", signs: ".yarnrc.yml", shown: "cache/*"},
	{variable: pnpmVariable, own: pnpmStore, linux: ".local/share/pnpm/store", mac: "Library/pnpm/store", signs: "pnpm pnpm-lock.yaml", shown: "v*/files/** v*/index/** v*/index.db", copied: "v*/index.db"},
	{variable: "COREPACK_HOME", own: "corepack", linux: ".cache/node/corepack", signs: "corepack package.json", shown: "*.json v*/*/*", copied: "*.json"},
	{variable: "BUN_INSTALL_CACHE_DIR", own: "bun", linux: ".bun/install/cache", signs: "bun bunx bun.lock bun.lockb", shown: "*@*@* @*/*@*"},
	{variable: "PIP_CACHE_DIR", own: "pip", linux: ".cache/pip", mac: "Library/Caches/pip", signs: "pip pip3 requirements.txt pyproject.toml", shown: "http*/** wheels/**"},
	{variable: "UV_CACHE_DIR", own: "uv", linux: ".cache/uv", signs: "uv uvx uv.lock", shown: "archive-v*/** wheels-v*/** simple-v*/**", copied: "wheels-v*/**/*.lock simple-v*/**/*.lock"},
	{variable: "UV_TOOL_DIR", own: "uv-tools", linux: ".local/share/uv/tools", signs: "uv uvx", shown: "[^.]*"},
	{
		variable: mavenVariable, own: "maven/.m2", linux: ".m2", signs: "mvn mvnw pom.xml", shown: "toolchains.xml wrapper/dists/* repository/**",
		copied: "**/_remote.repositories **/*.lastUpdated **/*.properties **/maven-metadata* **/*-SNAPSHOT/*",
	},
	{
		variable: "GRADLE_USER_HOME", own: "gradle", linux: ".gradle", signs: "gradle gradlew build.gradle build.gradle.kts", shown: "gradle.properties init.* jdks/*/ wrapper/dists/** caches/modules-2/**",
		copied: "**/*.lck **/*.lock caches/modules-2/metadata-*/** **/gc.properties",
	},
	{variable: "MISE_CACHE_DIR", own: "mise/cache", linux: ".cache/mise", mac: "Library/Caches/mise", shown: "**", copied: "**"},
	{variable: "MISE_STATE_DIR", own: "mise/state", linux: ".local/state/mise", shown: "trusted-configs/* ignored-configs/*"},
	{variable: miseVariable, own: "mise/data", linux: ".local/share/mise", shown: "installs/.mise* installs/*/* shims/* plugins/*", copied: "installs/.mise* installs/*/.mise*"},
}

// Caches are the sandbox's, in Dir.
type Caches struct {
	Home, Dir string
	Mac       bool
}

// Variable is set for a confined command. With a separator, it goes after the value that the command already has.
type Variable struct{ Name, Value, Separator string }

// Variables move every cache into the sandbox's.
func (cs Caches) Variables(workspace string) (all []Variable) {
	_, noBerry := os.Stat(filepath.Join(workspace, ".yarnrc.yml"))
	for _, c := range caches {
		own := filepath.Join(cs.Dir, c.own)
		switch c.variable {
		case yarnVariable:
			if noBerry == nil {
				continue // from Yarn 2 on, this would move the project's own cache
			}
		case "YARN_GLOBAL_FOLDER":
			if noBerry != nil {
				continue
			}
		case mavenVariable: // it moves only Maven's wrapper
			all = append(all, Variable{"MAVEN_OPTS", "-Daether.connector.http.useSystemProperties=true -Duser.home=" + filepath.Dir(own), " "})
		case pnpmVariable:
			all = append(all, Variable{Name: theirStoreVariable, Value: cs.theirs(c)})
		}
		all = append(all, Variable{Name: c.variable, Value: own})
	}
	return append(all, Variable{Name: "UV_LINK_MODE", Value: "copy"})
}

// Shims names the folder of mise's shims that the user's PATH has, and the one that must take its place.
// mise passes over only its own when it looks for a program, so the other would call itself without end.
func (cs Caches) Shims() (theirs, own string) {
	c := cacheOf(miseVariable)
	return filepath.Join(cs.theirs(c), "shims"), filepath.Join(cs.Dir, c.own, "shims")
}

func cacheOf(variable string) cache {
	return caches[slices.IndexFunc(caches, func(c cache) bool { return c.variable == variable })]
}

// theirs says where the user's cache lies.
func (cs Caches) theirs(c cache) string {
	usual := c.linux
	if cs.Mac {
		usual = cmp.Or(c.mac, usual)
	}
	place := filepath.Join(cs.Home, usual)
	if c.variable == yarnVariable && os.Geteuid() == 0 && !cs.Mac {
		place = filepath.Join("/usr/local/share", usual) // Yarn takes that for root's home
	}
	// A variable that moves a folder moves all that lies in it.
	for _, moved := range [][2]string{
		{".cache", "XDG_CACHE_HOME"}, {".local/share", "XDG_DATA_HOME"}, {".local/state", "XDG_STATE_HOME"}, {"go", "GOPATH"},
		{".local/share/pnpm", "PNPM_HOME"}, {"Library/pnpm", "PNPM_HOME"}, {usual, c.variable},
	} {
		to, _, _ := strings.Cut(os.Getenv(moved[1]), ":")
		if rest, below := strings.CutPrefix(usual+"/", moved[0]+"/"); below && filepath.IsAbs(to) && !strings.HasPrefix(to, cs.Dir) {
			place = filepath.Join(to, rest)
		}
	}
	return place
}

// Wanted lists the variables of the caches that a command in a project may use.
func (cs Caches) Wanted(root, command string) (variables []string) {
	seen := namesNear(root)
	for _, word := range strings.FieldsFunc(command, func(c rune) bool { return !unicode.IsLetter(c) && !unicode.IsDigit(c) }) {
		seen[word] = true
	}
	for _, c := range caches {
		if c.linux != "" && (c.signs == "" || slices.ContainsFunc(strings.Fields(c.signs), func(sign string) bool { return seen[sign] })) {
			variables = append(variables, c.variable)
		}
	}
	return variables
}

// Bounds on the look for signs, which comes before every command.
const (
	foldersListed = 60
	namesListed   = 300 // in each
)

// namesNear returns the names in the folders nearest to a project's root, since a script may start a tool in any part of it.
func namesNear(root string) map[string]bool {
	names, dirs := map[string]bool{}, []string{root}
	for i := 0; i < len(dirs) && i < foldersListed; i++ {
		dir, err := os.Open(dirs[i] + "/.") // which fails on a pipe that a script has put there
		if err != nil {
			continue
		}
		entries, _ := dir.ReadDir(namesListed)
		_ = dir.Close()
		for _, entry := range entries {
			name := entry.Name()
			if names[name] = true; entry.IsDir() && name[0] != '.' && built.Folder(name) < built.Likely {
				dirs = append(dirs, filepath.Join(dirs[i], name))
			}
		}
	}
	return names
}

// Plan returns the arguments for [Show]; none if every wanted cache has been shown in this round.
func (cs Caches) Plan(wanted []string, round string) []string {
	var pairs []string
	for _, c := range caches {
		theirs := cs.theirs(c)
		_, missing := os.Stat(theirs)
		if slices.Contains(wanted, c.variable) && missing == nil && string(files.Start(roundFile(cs.Dir, c.variable, round), 8)) == "" {
			pairs = append(pairs, c.variable, theirs)
		}
	}
	if pairs == nil {
		return nil
	}
	return append([]string{cs.Dir, round}, pairs...)
}

// roundFile exists once a cache has been shown in a round.
func roundFile(dir, variable, round string) string {
	return filepath.Join(dir, "shown", round+"-"+variable)
}
