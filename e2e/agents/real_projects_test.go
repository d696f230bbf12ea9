//go:build realagents

package agents_test

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/elfbot/elfbot/testkit/testenv"
)

// A toolchain is one small project. The user installs greet outside, and the registry then stops serving it.
// Inside, the project is built from that download, takes extra from the registry, is tested and committed.
type toolchain struct {
	files map[string]string // HOST stands for the registry
	user  string
	// inside must each print hello, and so must again, which the user runs afterwards.
	inside []string
	again  string
}

func nodeProject(install, add string) toolchain {
	return toolchain{
		files: map[string]string{
			"package.json": `{"name":"app","version":"1.0.0","license":"MIT","scripts":{"test":"node test.js"},"dependencies":{"greet":"1.0.0"}}`,
			"test.js":      "console.log(require('greet'), require('extra'))\n",
		},
		user:   install,
		inside: []string{add + " extra && " + add[:strings.LastIndex(add, " ")] + " run test", "rm -rf node_modules && " + install + " && node test.js"},
		again:  add + " later && node test.js",
	}
}

// Each Yarn is run by its path, since both claim the name.
const (
	yarn1 = `node "$AGENTS_PREFIX/node_modules/yarn/bin/yarn.js" `
	yarn4 = `node "$AGENTS_PREFIX/node_modules/@yarnpkg/cli-dist/bin/yarn.js" `
)

const mavenPlugins = `<build><plugins><plugin><artifactId>maven-resources-plugin</artifactId><version>3.3.0</version></plugin>
<plugin><artifactId>maven-compiler-plugin</artifactId><version>3.10.1</version></plugin>
<plugin><artifactId>maven-surefire-plugin</artifactId><version>2.22.3</version></plugin></plugins></build>`

var toolchains = map[string]toolchain{
	"npm": nodeProject("npm install", "npm install"), "pnpm": nodeProject("pnpm install", "pnpm add"), "yarn": nodeProject(yarn1+"install", yarn1+"add"),
	"bun": nodeProject("bun install", "bun add"), "npx-pnpm": nodeProject(`npx --prefix "$AGENTS_PREFIX" pnpm install`, `npx --prefix "$AGENTS_PREFIX" pnpm add`),
	"yarn4": {
		files: map[string]string{
			"package.json": `{"name":"app","scripts":{"test":"node test.js"},"dependencies":{"greet":"1.0.0"}}`, "test.js": "console.log(require('greet'), require('extra'))\n",
			".yarnrc.yml": "npmRegistryServer: http://HOST/npm\nunsafeHttpWhitelist: [" + registryAddress + "]\nenableTelemetry: false\nnpmMinimalAgeGate: 0\n",
		},
		user: yarn4 + "install", inside: []string{yarn4 + "add extra && " + yarn4 + "test"}, again: yarn4 + "test && " + yarn4 + "add later && " + yarn4 + "test",
	},
	"playwright": {
		files: map[string]string{"test.js": `const s = require('http').createServer((_, w) => w.end('<h1>hello</h1>')).listen(0, '127.0.0.1', async () => {
  const browser = await require(process.env.AGENTS_PREFIX + '/node_modules/playwright-core').chromium.launch(), page = await browser.newPage()
  await page.goto('http://127.0.0.1:' + s.address().port); console.log(await page.innerText('h1')); await browser.close(); s.close() })`},
		// Debian's browser stands where Playwright says that its download is missing.
		user:   `b=$(node test.js 2>&1 | grep -o "$HOME/.cache/.*shell$") && mkdir -p "${b%/*}" && ln -s "$(command -v chromium-headless-shell)" "$b"`,
		inside: []string{"node test.js"}, again: "node test.js",
	},
	"uv": {
		files:  map[string]string{"pyproject.toml": "[project]\nname = 'app'\nversion = '1'\nrequires-python = '>=3.9'\ndependencies = ['greet']\n[[tool.uv.index]]\nurl = 'http://HOST/pip'\ndefault = true\n"},
		user:   "uv sync",
		inside: []string{"uv add extra && uv run python -c 'import extra; print(extra.word)'", "rm -rf .venv && uv run --offline python -c 'import greet; print(greet.word)' && ! find .venv -lname '*cache*' | grep ."},
		again:  "uv add later && uv run python -c 'import greet, extra; print(greet.word)'",
	},
	"gradle": {
		files: map[string]string{
			"build.gradle": "plugins { id 'java' }\nrepositories { maven { url = 'http://HOST/maven'; allowInsecureProtocol = true } }\ndependencies { implementation 'example:greet:1.0.0' }\n" +
				"tasks.register('say') { def jars = configurations.runtimeClasspath; def word = providers.gradleProperty('word'); doLast { println(jars.files.size() + word.get()) } }\n",
			"settings.gradle": "", "src/main/java/App.java": "class App {}", "~/.gradle/gradle.properties": "word=hello\norg.gradle.daemon=false\n",
		},
		user: "gradle -q build say", inside: []string{"sed -i '/:greet:/{p;s/greet/extra/}' build.gradle && gradle -q clean build say | grep 2hello"}, again: "gradle -q build say",
	},
	"vite": {
		files: map[string]string{
			"package.json": `{"name":"app","type":"module","dependencies":{"greet":"1.0.0"}}`, "index.html": `<script type="module" src="/main.js"></script>`,
			"main.js": "import a from 'greet'\nimport b from 'extra'\nconsole.log(a, b)\n",
		},
		user: "npm install", inside: []string{"npm install extra && vite build && grep -o hello dist/assets/*.js"}, again: "vite build && grep -o hello dist/assets/*.js",
	},
	"pip": {
		files: map[string]string{
			"requirements.txt": "greet\n",
			// It looks for .env as python-dotenv does.
			"test_app.py": "import greet, extra, os, unittest\nclass T(unittest.TestCase):\n  def test(self):\n    if os.path.isfile('.env'): open('.env').read()\n    print(greet.word, extra.word)\n",
		},
		user:   "python3 -m venv .venv && .venv/bin/pip install -r requirements.txt",
		inside: []string{".venv/bin/pip install -q extra && .venv/bin/python -m unittest", ".venv/bin/pip install -q --force-reinstall greet && .venv/bin/python -m unittest"},
		again:  ".venv/bin/python -c 'import extra; print(extra.word)'",
	},
	"go": {
		files:  map[string]string{"go.mod": "module app\ngo 1.21\n", "main.go": "package main\nimport \"example.com/greet\"\nfunc main() { println(greet.Word) }\n"},
		user:   "go mod tidy",
		inside: []string{"go run .", `printf 'package main\nimport ("testing"; "example.com/extra")\nfunc TestMain(*testing.M) { println(extra.Word) }\n' >a_test.go && go mod tidy && go test -vet=off -v`},
		again:  "go mod verify && go list -m all | grep -q extra && echo hello",
	},
	"cargo": {
		files: map[string]string{
			"Cargo.toml": "[package]\nname = 'app'\nversion = '0.1.0'\nedition = '2021'\n[dependencies]\ngreet = '1'\n", "src/main.rs": "fn main() { println!(\"{}\", greet::WORD) }\n",
			"~/.cargo/config.toml": "[source.crates-io]\nreplace-with = 'mirror'\n[source.mirror]\nregistry = 'sparse+http://HOST/cargo/'\n",
		},
		user:   "cargo fetch",
		inside: []string{"cargo run -q", `echo "extra = '1'" >>Cargo.toml && echo '#[test] fn t() { println!("{}", extra::WORD) }' >>src/main.rs && cargo test -q -- --nocapture`},
		again:  "cargo run -q",
	},
	"maven": {
		files: map[string]string{
			"pom.xml": `<project><modelVersion>4.0.0</modelVersion><groupId>a</groupId><artifactId>app</artifactId><version>1</version>
<properties><maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target></properties>` + mavenPlugins + `<dependencies>
<dependency><groupId>example</groupId><artifactId>greet</artifactId><version>1.0.0</version></dependency>
<dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.13.2</version></dependency>
</dependencies></project>`,
			"src/test/java/AppTest.java": `public class AppTest { @org.junit.Test public void t() throws Exception { java.io.File.createTempFile("app", "x").delete();
if (getClass().getResource("/greet.txt") != null && getClass().getResource("/extra.txt") != null) System.out.println("hello"); } }`,
			"src/main/java/App.java": "class App {}",
		},
		user:   "mvn -q -B compile",
		inside: []string{"sed -i '/>greet</{p;s/greet/extra/}' pom.xml && mvn -q -B test"},
		again:  "mvn -q -B compile && echo hello",
	},
	"mise": {
		files: map[string]string{"mise.toml": "[tools]\n'http:greet' = {version = '1.0.0', url = 'http://HOST/mise/greet.tar.gz'}\n[tasks.test]\nrun = 'greet'\n"},
		user:  "mise trust && mise install",
		inside: []string{
			"mise run test", "greet && cd ~ && { timeout 9 greet; [ $? != 124 ]; }",
			"sed -i '/http:greet/{p;s/greet/extra/g}' mise.toml && mise install && mise exec -- extra",
		},
		again: "mise exec -- extra",
	},
}

func TestRealProjects(t *testing.T) {
	for _, agent := range []string{"claude", "codex"} {
		for _, name := range slices.Sorted(maps.Keys(toolchains)) {
			t.Run(agent+"/"+name, func(t *testing.T) { testProject(t, agent, name, toolchains[name]) })
		}
	}
}

func testProject(t *testing.T, agent, name string, tools toolchain) {
	// The others come with the agents.
	if program, needed := map[string]string{
		"maven": "mvn", "pip": "python3", "playwright": "chromium-headless-shell", "cargo": "cargo", "mise": "mise", "uv": "uv", "gradle": "gradle",
	}[name]; needed {
		if _, err := exec.LookPath(program); err != nil {
			testenv.Missing(t, program)
		}
	}
	registry := startRegistry(t)
	r := newSandboxRig(t, agent, "sandbox:\n  hosts: ['"+registry.host+"']\n", map[string]string{
		"~/.npmrc": "registry=http://" + registry.host + "/npm/\naudit=false\nupdate-notifier=false\n//other.example/:_authToken=" + madeUpSecret + "\n",
		"~/.m2/settings.xml": "<settings><servers><server><id>a</id><password>" + madeUpSecret + "</password></server></servers>" +
			"<mirrors><mirror><id>m</id><mirrorOf>*</mirrorOf><url>http://" + registry.host + "/maven</url></mirror></mirrors></settings>",
		"~/.cache/browsers/chromium-1140/run": "echo hello\n",
	})
	t.Cleanup(func() { _ = exec.Command("chmod", "-R", "u+w", r.env["HOME"]).Run() })
	// It lies in the home, so that a tool which looks in every folder above meets the user's hidden settings.
	r.outside("mkdir ~/code && cp -a . ~/code/app")
	r.project = r.path("~/code/app")
	r.write(".gitignore", "node_modules\n.venv\n__pycache__\ntarget\ndist\nbuild\n.gradle\n.yarn*\n.pnp.*\n.env\n")
	for file, text := range tools.files {
		r.write(file, strings.ReplaceAll(text, "HOST", registry.host))
	}
	user, _ := os.UserHomeDir()
	r.env = r.env.With(testenv.Env{
		"GOPROXY": "http://" + registry.host + "/go", "GOSUMDB": "off", "PIP_INDEX_URL": "http://" + registry.host + "/pip", "PIP_TRUSTED_HOST": registryAddress,
		"RUSTUP_HOME": cmp.Or(os.Getenv("RUSTUP_HOME"), user+"/.rustup"), "MAVEN_OPTS": "-Duser.home=" + r.env["HOME"], "GRADLE_USER_HOME": r.path("~/.gradle"),
		"PATH": r.path("~/.local/share/mise/shims:") + r.env["PATH"],
	})
	r.write("~/.bash_profile", "PATH='"+r.env["PATH"]+"'\n")
	if name == "yarn" { // as root, it would use the machine's
		r.env["XDG_CACHE_HOME"] = r.path("~/.cache")
	}
	r.outside("(" + tools.user + ") >&2 && git add -A && git commit -qm project")
	if name == "go" { // compiling the standard library would outlast the time for which an agent waits on a command
		r.outside("GOCACHE=~/.cache/elfbot-sandbox/go-build go build testing testing/internal/testdeps")
	}
	r.install()
	registry.withdrawn.Store(true)
	const theirs = `cd && find . \( -name .claude -o -name .codex -o -name code -o -name elfbot-sandbox -o -name scripts -o -name .config \) -prune -o -type f ! -name '.claude*' -print | sort | xargs -d '\n' cksum | cksum`
	before := r.outside(theirs)

	var chores []chore
	for _, command := range tools.inside {
		chores = append(chores, r.works(command, "hello"))
	}
	r.do(append(chores,
		r.works("echo >>notes.txt && git add -A && git commit -qm work && git show --stat --format=%s", "work"),
		r.works(`sh "$XDG_CACHE_HOME/browsers/chromium-1140/run" && mkdir "$XDG_CACHE_HOME/browsers/firefox-1" && ! (echo >"$XDG_CACHE_HOME/browsers/chromium-1140/run")`, "hello"),
		r.guardsHold(".git"),
	)...)
	if r.outside(theirs) != before {
		t.Error("a file of the user's has changed")
	}
	registry.withdrawn.Store(false)
	if said := r.outside("(" + tools.again + ") 2>&1"); !strings.Contains(said, "hello") {
		t.Errorf("outside, %s: %s", tools.again, said)
	}
	r.sees("git ls-files | grep -c '^\\.' ; grep -rl elfbot-sandbox . --include=.modules.yaml --include='*lock*'; true", "1")
}

func TestRealSecrets(t *testing.T) {
	for _, agent := range []string{"claude", "codex"} {
		t.Run(agent, func(t *testing.T) {
			r := newSandboxRig(t, agent, "", nil)
			deep := "a/b/c/d/e/f/g/[id]/.env node_modules/x/y/prod.env .devcontainer/.env"
			plant := func(names string) string {
				return "set -f; for f in " + names + "; do mkdir -p $(dirname $f) && echo " + madeUpSecret + " >$f; done"
			}
			read := func(names string) chore {
				return r.works("set -f; for f in "+names+"; do test -e $f && ! grep . $f || exit 1; done", "")
			}
			r.do(r.works("true", ""), read(deep).after(plant(deep)))
			other := r.path("~/code/shop/apps/web/src/.env")
			r.outside(plant(other) + "; rm -r .devcontainer/.env node_modules")
			r.do(read(other), r.works("mkdir -p node_modules/x", ""), r.inside("cat "+other, "hidden as a secret"))
		})
	}
}

// TestRealCommandTime prints how long a command takes in a large project, with and without elfbot. It judges nothing.
func TestRealCommandTime(t *testing.T) {
	const rounds, commands = 3, 10
	for _, agent := range []string{"claude", "codex"} {
		t.Run(agent, func(t *testing.T) {
			r := newSandboxRig(t, agent, "", map[string]string{".gitignore": "node_modules\n.env\n"})
			for i := range 102_000 {
				name := fmt.Sprintf("node_modules/p%d/lib/d%d/f%d.js", i/100, i/10%10, i)
				if i >= 100_000 {
					name = fmt.Sprintf("src/d%d/f%d.js", i/10, i)
				}
				r.write(name, strconv.Itoa(i))
			}
			r.outside("git add -A && git commit -qm all")
			r.write("~/alone/.claude/settings.json", `{"sandbox":{"enabled":true,"failIfUnavailable":true,"autoAllowBashIfSandboxed":true}}`)
			r.write("~/alone/.codex/config.toml", "sandbox_mode = 'workspace-write'\n")
			homes, times := []string{r.path("~/alone"), r.env["HOME"]}, [2][]float64{}
			r.env["RIG_TIMES"] = r.path("~/times")
			for i := range 2 * rounds {
				r.env["HOME"] = homes[i%2]
				// It writes, so that checkpoints are taken.
				for _, told := range r.play(slices.Repeat([]step{{Command: "date >>out.txt && echo hello"}}, commands+1)) {
					if !strings.Contains(told, "hello") {
						t.Fatal(told)
					}
				}
				log, _ := os.ReadFile(r.env["RIG_TIMES"])
				_ = os.Remove(r.env["RIG_TIMES"])
				last := 0.0
				for _, line := range strings.Fields(string(log)) {
					now, _ := strconv.ParseFloat(line, 64)
					if last > 0 {
						times[i%2] = append(times[i%2], now-last)
					}
					last = now
				}
			}
			median := func(all []float64) float64 { return slices.Sorted(slices.Values(all))[len(all)/2] }
			t.Logf("alone %.0f ms, with elfbot %.0f ms: %.1f times", median(times[0]), median(times[1]), median(times[1])/median(times[0]))
		})
	}
}
