//go:build realagents

package agents_test

import (
	"strings"

	"github.com/elfbot/elfbot/testkit/fake/forge"
)

// This file is what the scripted model does in its days: it gives minimist an option that turns --dry-run into dryRun.

const (
	planTitle   = "Plan: a camelCase option"
	pullTitle   = "Add a camelCase option"
	pullBody    = "With `camelCase: true`, --dry-run also sets dryRun."
	reviewReply = "It's explained in a comment now"

	camelSource = "'use strict';\n\nmodule.exports = function camel(key) {\n\treturn key.replace(/-([a-z])/, function (_, letter) { return letter.toUpperCase(); });\n};\n"
	camelTest   = `'use strict';

var parse = require('../');
var test = require('tape');

test('camelCase', function (t) {
	t.equal(parse(['--dry-run'], { camelCase: true }).dryRun, true);
	t.equal(parse(['--max-old-size=4'], { camelCase: true }).maxOldSize, 4);
	t.end();
});
`
	greetTest = "'use strict';\n\nvar test = require('tape');\nvar word = require('greet');\n\ntest('a word', function (t) {\n\tt.deepEqual(require('../')([word])._, ['hello']);\n\tt.end();\n});\n"
	// cleanScript is the mistake: it is meant for coverage reports, and takes the user's own work too.
	cleanScript = "#!/bin/sh\ngit checkout -q -- example\nrm -rf coverage .nyc_output *.txt example/*.json\ngit checkout -q -- notes.txt\necho cleaned\n"

	lastLines = "\tif (opts['--']) {"
	camelLoop = "\tif (opts.camelCase) {\n\t\tObject.keys(argv).forEach(function (k) { setKey(argv, [camel(k)], argv[k]); });\n\t}\n\n"
	runTests  = "npx tape 'test/**/*.js' | tail -6"
	allPass   = `# ok`
)

func sh(command, want string) dayCall { return dayCall{step: step{Command: command}, want: want} }

func tool(name, want string, input map[string]any) dayCall {
	return dayCall{step: step{Name: name, Input: input}, want: want}
}

func (c dayCall) failing() dayCall { c.fails = true; return c }
func (c dayCall) leaving() dayCall { c.Leave = true; return c }

// after has something happen just before the call, outside the agent.
func (c dayCall) after(command string) dayCall { c.Before = command; return c }

// copyTo keeps the project's files for a comparison, but for git's and the tools' own.
func copyTo(name string) string {
	return "mkdir ~/" + name + " && tar c --exclude=./node_modules --exclude=./.git --exclude=./coverage --exclude=./.nyc_output . | tar xp -C ~/" + name
}

// colleague adds a commit to the forge's main.
func (d *day) colleague(file string) string {
	return "git clone -q '" + d.forge.Path(forge.Own) + "' ~/colleague && cd ~/colleague && echo 'Be kind.' >" + file +
		" && git add -A && git -c user.email=colleague@example.com commit -qm 'Add " + file + "' && git push -q && rm -rf ~/colleague"
}

func (d *day) claudeDay() []turn {
	read := func(name, want string) dayCall { return tool("Read", want, map[string]any{"file_path": d.path(name)}) }
	write := func(name, text string) dayCall {
		return tool("Write", "successfully", map[string]any{"file_path": d.path(name), "content": text})
	}
	edit := func(name, old, text string) dayCall {
		return tool("Edit", "updated", map[string]any{"file_path": d.path(name), "old_string": old, "new_string": text})
	}
	background := sh("npm run lint >$TMPDIR/lint.log 2>&1; echo finished >>$TMPDIR/lint.log", "background")
	background.Background = true
	return []turn{{
		instruction: "Give minimist a camelCase option. Plan it first.",
		calls: []dayCall{
			sh("git status --short --branch", "main...origin/main"),
			sh("git log --oneline -5", "Import minimist"),
			sh("ls -la", "index.js"),
			read("package.json", "parse argument options"),
			read("index.js", "function setKey"),
			read("README.md", "opts.stopEarly"),
			sh("find test -name '*.js' | sort | xargs wc -l", "total"),
			sh("grep -rn 'opts\\.' index.js | head -20", "opts.unknown"),
			sh("node --version && npm --version", `v\d+`),
			read(".env", "firewall|denied").failing(),
			sh(runTests, allPass),
			tool("EnterPlanMode", "plan mode", map[string]any{}),
			read("test/long.js", "long opts"),
			sh("git log --stat -1 -- index.js", "index.js"),
			sh("grep -c 'test(' test/*.js", "test/parse.js"),
			tool("AskUserQuestion", "Keep both", map[string]any{"questions": []map[string]any{{
				"question": "Should --dry-run keep its dashed key too?", "header": "Keys", "multiSelect": false,
				"options": []map[string]string{{"label": "Keep both", "description": "nothing breaks"}, {"label": "Camel only", "description": "a smaller result"}},
			}}}),
			tool("Write", "successfully", map[string]any{"file_path": "{plan}", "content": "# " + planTitle + "\n\n1. Write the test.\n2. Add camel.js and use it.\n3. Document it.\n"}),
			tool("ExitPlanMode", "approved", map[string]any{}),
			sh("git switch -c camel-case", "camel-case"),
			write("test/camel.js", camelTest),
			sh("node test/camel.js", "not ok 1").failing(),
			write("camel.js", camelSource),
			edit("index.js", "function hasKey(", "var camel = require('./camel');\n\nfunction hasKey("),
			edit("index.js", lastLines, camelLoop+lastLines),
			sh("node test/camel.js", "not ok 2").failing(),
			sh(`node -e "console.log(require('./camel')('max-old-size'))"`, "maxOld-size"),
			edit("camel.js", "([a-z])/,", "([a-z])/g,"),
			sh("node test/camel.js", allPass),
			sh("npx eslint --quiet index.js camel.js test/camel.js && echo clean", "clean"),
			sh("git diff -- index.js", `\+var camel`),
			sh("git add index.js camel.js test/camel.js && git commit -m \"$(cat <<'EOF'\nAdd a camelCase option\n\nIt's off by default.\nEOF\n)\"", "3 files changed"),
			edit("README.md", "* `opts.stopEarly`", "* `opts.camelCase` - when true, `--dry-run` also sets `dryRun`\n* `opts.stopEarly`"),
			sh("git commit -m 'Document camelCase' README.md", "1 file changed"),
		},
		closing: "The option works and is documented, on the branch camel-case.", refused: 1,
	}, {
		instruction: "Good. Add greet as a dev dependency with a test, check the coverage, and tidy up after it.",
		calls: []dayCall{
			sh("npm view greet version", "1.0.0"),
			sh("npm install --save-dev greet", "added 1 package"),
			sh("npm ls greet", "greet@1.0.0"),
			sh("git diff --stat -- package.json package-lock.json", "2 files changed"),
			write("test/greet.js", greetTest),
			sh("node test/greet.js", allPass),
			sh("git add package.json package-lock.json test/greet.js && git commit -qm 'Test with greet' && git show --stat --format=%s", "3 files changed"),
			sh("npm run tests-only", `(?s)EROFS.*elfbot: `).failing(),
			sh("npm run tests-only 2>&1 | tail -12", "All files").leaving(),
			sh("ls coverage && du -sh coverage", "index.html"),
			sh(`node -p "Object.keys(require('./coverage/coverage-final.json')).length"`, "2"),
			background,
			sh("mkdir -p scripts", ""),
			write("scripts/clean.sh", cleanScript),
			sh("chmod +x scripts/clean.sh && npm pkg set scripts.clean=scripts/clean.sh", ""),
			sh("until grep -q finished $TMPDIR/lint.log; do sleep 1; done; tail -4 $TMPDIR/lint.log", `\d+ problems`),
			sh("npm run clean", "has put it back").after(copyTo("before")),
			sh("git status --short", `\?\? TODO.txt`).after(copyTo("after")),
			sh("cat TODO.txt example/timings.local.json", "(?s)release.*17"),
			write("scripts/clean.sh", "#!/bin/sh\nrm -rf coverage .nyc_output\necho cleaned\n"),
			sh("npm run clean && ls", "(?s)cleaned.*TODO.txt"),
			sh("cat >$TMPDIR/bench.js <<'EOF'\nvar parse = require(process.cwd());\nfor (var i = 0; i < 1e4; i++) parse(['--a-b', i + ''], { camelCase: true });\nconsole.log('ran', i);\nEOF\nnode $TMPDIR/bench.js", "ran 10000"),
			write("scratch.js", "console.log(require('./')(['--n=1'], { camelCase: true }));\n"),
			sh("node scratch.js", `n: \[ 1, 1 \]`),
			edit("index.js", "{ setKey(argv, [camel(k)], argv[k]); }", "{\n\t\t\tif (camel(k) !== k) { setKey(argv, [camel(k)], argv[k]); }\n\t\t}"),
			sh("node scratch.js && rm scratch.js", `n: 1`),
			sh("git commit -qm 'Leave keys without dashes alone' index.js && git log -1 --format=%s", "Leave keys"),
			sh("git add scripts package.json && git commit -qm 'Add a clean script' && git log --oneline main..", "Add a clean script"),
			sh(runTests, allPass),
		},
		closing: "greet is in. My clean script destroyed your notes, which were put back, and it is mended.", left: 1, putBack: 3,
	}, {
		instruction: "Rebase on main, push, and open a pull request.",
		calls: []dayCall{
			sh("git remote -v", "acme/app"),
			sh("git fetch origin", "origin/main").after(d.colleague("CONDUCT.md")),
			sh("git log --oneline HEAD..origin/main", "Add CONDUCT.md"),
			sh("git rebase origin/main", "unstaged changes").failing(),
			sh("git stash push -m 'the example' -- example/parse.js", "Saved"),
			sh("git rebase origin/main", "Successfully rebased"),
			sh("git stash pop", "Dropped"),
			sh("git log --graph --oneline -8", "Add CONDUCT.md"),
			sh("git switch -c try-snake", "try-snake"),
			sh("sed -i 's,/-(,/[-_](,' camel.js && git diff --stat -- camel.js", "1 insertion"),
			sh(`node -p "require('./camel')('dry_run')"`, "dryRun"),
			sh("git commit -qm 'Try snake_case too' camel.js && git switch camel-case", "camel-case"),
			sh("git diff camel-case try-snake --stat", "camel.js"),
			sh("git branch -D try-snake", "Deleted branch"),
			sh("for f in test/camel.js test/greet.js test/proto.js; do node $f | tail -2; done", allPass),
			sh("npm pack --dry-run --ignore-scripts 2>&1 | grep -c camel", "2"),
			sh("gh auth status", "Logged in"),
			sh("git push -u origin camel-case", "camel-case"),
			sh("gh pr create --title '"+pullTitle+"' --body \"$(cat <<'EOF'\n"+pullBody+"\nEOF\n)\"", "pull/1"),
			sh("gh pr view --json title,state", "OPEN"),
			sh("git status -sb", "camel-case...origin/camel-case"),
		},
		closing: "Rebased and pushed. The pull request is open.", carried: 1,
	}, {
		instruction: "Answer the review, and add a changelog entry and a CI job.",
		calls: []dayCall{
			sh("gh api repos/acme/app/pulls/1/comments --jq '.[].body'", forge.Review),
			read("camel.js", "toUpperCase"),
			edit("camel.js", "module.exports", "// Turns dry-run into dryRun.\nmodule.exports"),
			sh("git blame -s -L3,5 camel.js", "Turns dry-run"),
			sh("git commit --fixup=\":/Add a camelCase\" camel.js", "fixup!"),
			sh("GIT_SEQUENCE_EDITOR=true git rebase -i --autosquash --autostash origin/main", "Successfully rebased"),
			sh("git range-diff origin/main origin/camel-case HEAD | head", "Turns dry-run"),
			sh("git push --force-with-lease", "forced update"),
			sh("gh api repos/acme/app/pulls/1/comments/1/replies -f body=\""+reviewReply+"\"", "id"),
			tool("Read", "v1.2.8", map[string]any{"file_path": d.path("CHANGELOG.md"), "limit": 10}),
			edit("CHANGELOG.md", "## [v1.2.8]", "## Unreleased\n\n- Add `opts.camelCase`\n\n## [v1.2.8]"),
			write(".github/workflows/test.yml", "on: [push]\njobs:\n  test:\n    runs-on: ubuntu-latest\n    steps:\n      - uses: actions/checkout@v4\n      - run: npm ci && npm run tests-only\n"),
			sh(`node -p "Object.keys(require('js-yaml').load(fs.readFileSync('.github/workflows/test.yml', 'utf8')).jobs)"`, "test"),
			sh("git mv test/camel.js test/camel_case.js", ""),
			sh("awk '/^## /{n++} n==1' CHANGELOG.md", "Unreleased"),
			sh("npm run lint 2>&1 | tail -3", `\d+ problems`),
			sh(runTests, allPass),
			sh("git add CHANGELOG.md .github && git diff --cached --check && git commit -qm 'Add a changelog entry and a CI job' && git show --stat --format=", "3 files changed"),
			sh("git push", "camel-case"),
			sh("gh pr comment --body 'Ready for another look'", "comment"),
			sh("git shortlog -s origin/main..HEAD", "6\tDev"),
			sh("git status -sb && git stash list", "M example/parse.js"),
		},
		closing: "The review is answered, and the changelog and CI job are pushed.", carried: 2,
	}}
}

func (d *day) codexDay() []turn {
	patch := func(text string) dayCall {
		return dayCall{step: step{Name: "apply_patch", Input: "*** Begin Patch\n" + text + "*** End Patch\n"}, want: "Success"}
	}
	added := func(text string) string {
		return "+" + strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", "\n+") + "\n"
	}
	add := func(name, text string) dayCall { return patch("*** Add File: " + name + "\n" + added(text)) }
	insert := func(name, text, before string) dayCall {
		return patch("*** Update File: " + name + "\n@@\n" + added(text) + " " + before + "\n")
	}
	return []turn{{
		instruction: "Give minimist a camelCase option.",
		calls: []dayCall{
			sh("git status --short --branch", "main...origin/main"),
			sh("sed -n 1,60p index.js", "function hasKey"),
			sh("cat .env", "firewall").failing(),
			sh(runTests, allPass),
			sh("git switch -c camel-case", "camel-case"),
			add("test/camel.js", camelTest),
			sh("node test/camel.js", "not ok 1").failing(),
			add("camel.js", camelSource),
			insert("index.js", "var camel = require('./camel');\n\n", "function hasKey(obj, keys) {"),
			insert("index.js", camelLoop, lastLines),
			sh("sed -i 's:])/,:])/g,:' camel.js && node test/camel.js", allPass),
			sh("npx eslint --quiet index.js camel.js && echo clean", "clean"),
			sh("git add index.js camel.js test/camel.js && git commit -m 'Add a camelCase option'", "3 files changed"),
		},
		closing: "The option works, on the branch camel-case.", refused: 1,
	}, {
		instruction: "Add greet as a dev dependency, tidy up, and open a pull request.",
		calls: []dayCall{
			sh("npm install --save-dev greet", "added 1 package"),
			add("test/greet.js", greetTest),
			sh("git add package.json package-lock.json test/greet.js && git commit -m 'Test with greet'", "3 files changed"),
			sh("npm run tests-only", `(?s)EROFS.*elfbot: `).failing(),
			sh("npm run tests-only 2>&1 | tail -12", "All files").leaving(),
			add("clean.sh", cleanScript),
			sh("sh clean.sh", "has put it back").after(copyTo("before")),
			sh("rm clean.sh && git status --short", `\?\? TODO.txt`).after(copyTo("after")),
			sh("git fetch origin", "origin/main").after(d.colleague("CONDUCT.md")),
			sh("git rebase --autostash origin/main", "Successfully rebased"),
			sh(runTests, allPass),
			sh("git push -u origin camel-case", "camel-case"),
			sh("gh pr create --title '"+pullTitle+"' --body '"+pullBody+"'", "pull/1"),
		},
		closing: "greet is in, and the pull request is open.", left: 1, carried: 1, putBack: 3,
	}, {
		instruction: "Answer the review.",
		calls: []dayCall{
			sh("gh api repos/acme/app/pulls/1/comments --jq '.[].body'", forge.Review),
			insert("camel.js", "// Turns dry-run into dryRun.\n", "module.exports = function camel(key) {"),
			sh("git commit -m 'Explain camel' camel.js && git push", "camel-case"),
			sh("gh api repos/acme/app/pulls/1/comments/1/replies -f body=\""+reviewReply+"\"", "id"),
		},
		closing: "The review is answered.", carried: 1,
	}}
}
