package shell

import (
	"slices"
	"strings"

	"github.com/elfbot/elfbot/security/firewall/effect"
	"github.com/elfbot/elfbot/security/firewall/place"
)

// wrapperPrograms run another command, or code that they are given.
func wrapperPrograms() []program {
	const transparent, runner = effect.Transparent, effect.Runner
	runs, afterOne := roles{command}, roles{text, command}
	container := options{
		text: "-p -u -w -h -l -m -c -n --publish --user --workdir --name --network --net --hostname --label --memory --cpus --platform --restart " +
			"--entrypoint --add-host --gpus --pull --shm-size --tmpfs --cap-add --cap-drop --security-opt --container --namespace --context",
		setting: "-e --env", secret: "--env-file", mount: "-v --volume --mount", named: "--device",
	}
	return []program{
		{names: "timeout, gtimeout", operands: afterOne, traits: filesOnly | open, wrapping: transparent, options: options{text: "-s -k --signal --kill-after"}},
		{names: "nice, ionice, stdbuf", operands: runs, traits: filesOnly | open, wrapping: transparent, options: options{text: "-n -c -i -o -e --adjustment"}},
		{names: "time, gtime", operands: runs, traits: filesOnly | open, wrapping: transparent, options: options{text: "-f --format", write: "-o --output"}},
		{names: "command, builtin", operands: runs, traits: filesOnly | open | inShell, wrapping: transparent, then: commandBuiltin},
		{names: "env", operands: runs, traits: filesOnly | open, wrapping: transparent, then: env,
			options: options{text: "-u -a -P -S --unset --argv0 --split-string", enter: "-C --chdir"}},
		{names: "exec", operands: runs, traits: open, wrapping: transparent, options: options{text: "-a"}},
		{names: "nohup", operands: runs, traits: open, wrapping: transparent},
		{names: "noglob, nocorrect", operands: runs, traits: open | inShell, wrapping: transparent},
		{names: "setsid, caffeinate, unbuffer, chronic, busybox, toybox, fakeroot, proxychains, torsocks, xvfb-run, valgrind, rlwrap, ccache, cross-env, " +
			"shx, winpty, catchsegv, eatmydata, firejail, systemd-run, unshare, prlimit", operands: runs, traits: open},
		{names: "strace, ltrace", operands: runs, traits: open, options: options{text: "-e -p -s -P", write: "-o"}},
		{names: "taskset, chrt, setarch", operands: afterOne, traits: open},
		{names: "flock", operands: roles{write, command}, traits: open, options: options{text: "-w -E --timeout", script: "-c --command"}},
		{names: "script", operands: roles{write, command}, traits: open, options: options{script: "-c --command"}},
		{names: "watch", operands: roles{phrase}, traits: open, options: options{text: "-n --interval"}},
		{names: "entr", operands: roles{phrase}, traits: open},
		{names: "hyperfine, concurrently", operands: roles{script}, traits: open, options: options{text: "-w -r -n --warmup --runs --names", script: "-p --prepare"}},
		{names: "xargs, parallel", operands: runs, traits: filesOnly | open, then: xargs, options: options{
			text: "-I -J -n -P -L -d -s -E -j --max-args --max-procs --delimiter", read: "-a --arg-file", inPlace: "-i", plain: "--replace"}},
		{names: "at, batch", operands: roles{text}, traits: open, options: options{read: "-f"}, then: runsInput},
		{names: "tmux", operands: roles{verb}, traits: open, options: options{text: "-L -S", read: "-f"}},
		{names: "tmux new, tmux new-session, tmux new-window, tmux split-window, tmux run-shell, tmux send-keys, tmux send", operands: roles{phrase}, traits: open,
			options: options{text: "-s -n -t -x -y", enter: "-c"}},
		{names: "tmux kill-server", then: kill},
		{names: "screen", operands: runs, traits: open, options: options{text: "-S -X -p"}},

		{names: "sudo, doas, pkexec, run0, gsudo, nsenter, setpriv", operands: runs, traits: open | privileged,
			options: options{text: "-u -g -p -C -T -U -r -t --user --group --prompt", enter: "-D --chdir"}, then: sudo},
		{names: "sudoedit, visudo", operands: roles{write}, traits: open | privileged},
		{names: "su, runuser, sg, newgrp", operands: afterOne, traits: open | privileged, options: options{text: "-s -g", script: "-c --command"}},
		{names: "chroot, gosu, su-exec", operands: afterOne, traits: open | privileged},
		{names: "runas", operands: roles{script}, traits: open | privileged | slashes},
		{names: "ssh, autossh, mosh", operands: roles{text, phrase}, traits: open | remote | network, wrapping: runner, then: ssh,
			options: options{text: "-p -l -o -L -R -D -J -W -b -c -e -m -O -S -M", secret: "-i -F", write: "-E"}},
		{names: "sshpass", operands: runs, traits: open, options: options{text: "-p", read: "-f"}},
		{names: "wsl", operands: roles{phrase}, traits: open, options: options{text: "-d -u --distribution --user"}},

		{names: "npx, bunx, pnpx, uvx, npm exec, npm x, pnpm exec, pnpm dlx, yarn exec, yarn dlx, bun x, pipx run, bundle exec, poetry run, pipenv run, pdm run, " +
			"hatch run, rye run, pixi run, uv run, conda run, mamba run, micromamba run, asdf exec, rbenv exec, pyenv exec, composer exec, dotenv run",
			operands: runs, traits: open, wrapping: runner, then: packageRunner, options: options{
				text: "-p -n --package --with --python --name --from --extra --group --prefix", script: "-c --call", secret: "--env-file", enter: "--directory --cwd"}},
		{names: "direnv exec, rustup run", operands: afterOne, traits: open, wrapping: runner},
		{names: "nix-shell", traits: open, options: options{script: "--run --command"}},
		{names: "elfbot", operands: roles{verb}, traits: open, options: options{named: "--data --config"}, then: elfbot},
		{names: "elfbot run, elfbot mcp", operands: roles{text}, traits: open, then: afterDashes},
		{names: "docker, podman, nerdctl, docker container, docker compose, docker-compose, podman compose, kubectl, oc", operands: roles{verb}, traits: byVerb, then: containerTool,
			options: options{text: "-H -c -p -n --host --context --project-name --profile --namespace", read: "-f --file --config", secret: "--env-file --kubeconfig"}},
		{names: "docker run, docker create, docker exec, kubectl exec, kubectl run, kubectl debug", operands: afterOne, traits: open | boxes, wrapping: runner, options: container},
		{names: "docker cp, kubectl cp", operands: roles{text}, traits: open, then: transfer, options: options{text: "-n -c"}},

		{names: "sh, bash, zsh, dash, ksh, ash, mksh, fish, csh, tcsh, rbash", operands: runs, traits: filesOnly | open, wrapping: transparent, then: shellProgram,
			options: options{text: "-o -O", read: "--rcfile --init-file"}},
		{names: "python, pypy, py, ipython", operands: runs, traits: open, wrapping: runner, then: python, options: options{text: "-W -X"}},
		{names: "node, nodejs, tsx, ts-node", operands: runs, traits: open, wrapping: runner, then: interpreter,
			options: options{lead: "-e -p -pe --eval --print", read: "-r --require --import", secret: "--env-file --env-file-if-exists", text: "--input-type --loader"}},
		{names: "ruby", operands: runs, traits: open, wrapping: runner, then: interpreter, options: options{lead: "-e", text: "-I -r -F", inPlace: "-i", enter: "-C"}},
		{names: "perl", operands: runs, traits: open, wrapping: runner, then: interpreter, options: options{lead: "-e -E", text: "-I -M -m -F", inPlace: "-i"}},
		{names: "php", operands: runs, traits: open, wrapping: runner, then: interpreter, options: options{lead: "-r", text: "-d -S", read: "-f -t"}},
		{names: "lua, luajit, rscript, julia, osascript, groovy, elixir, tclsh, expect, swift", operands: runs, traits: open, wrapping: runner, then: interpreter,
			options: options{lead: "-e -c --eval"}},
		{names: "deno, bun", operands: roles{verb}, traits: byVerb, options: options{lead: "-e -p --eval --print", secret: "--env-file"}, then: scriptRuntime},
	}
}

func commandBuiltin(r *reader, c *invocation) string {
	if c.has("-v", "-V") {
		c.operands = c.args[c.rest:]
		r.Commands[c.index].Wrapping = effect.Plain
		return which(r, c)
	}
	return r.wrapped(c)
}

func env(r *reader, c *invocation) string {
	if c.rest < len(c.args) && c.args[c.rest] == "-" {
		c.rest++
	}
	if len(c.given) > 0 {
		r.impure(c)
	}
	if line, ok := c.value("-S", "--split-string"); ok {
		return r.subshell("env "+strings.ReplaceAll(line, `\_`, " ")+` "$@"`, c.args[c.rest:], c.stdin)
	}
	if c.rest == len(c.args) {
		r.impure(c)
		return place.Secret
	}
	return r.wrapped(c)
}

func sudo(r *reader, c *invocation) string {
	if c.has("-e", "--edit") {
		for _, file := range c.args[c.rest:] {
			r.touch(effect.Write, file, false)
		}
		return ""
	}
	if c.has("-s", "-i") && c.rest == len(c.args)-1 {
		return r.subshell(c.args[c.rest], nil, c.stdin)
	}
	return r.wrapped(c)
}

func ssh(r *reader, c *invocation) string {
	for _, o := range c.given {
		key, value, _ := strings.Cut(strings.Replace(o.value, " ", "=", 1-strings.Count(o.value, "=")), "=")
		key = strings.ToLower(key)
		if o.name == "-o" && strings.HasSuffix(key, "command") {
			r.Commands[c.index].Wrapping = effect.Plain
			r.subshell(value, nil, "")
		} else if o.name == "-o" && key == "identityfile" {
			r.useSecret(value)
		}
	}
	if !c.has("-V", "-G", "-Q") && (c.rest < len(c.args) || !c.has("-T")) { // ssh -T alone tries a key
		r.act(c, effect.ActsRemotely, 0)
	}
	return r.wrapped(c)
}

func runsInput(r *reader, c *invocation) string { return r.runInput(c.stdin, nil) }

// harmlessCommands are the commands of elfbot that an agent may run. They use no admin token and change nothing.
const harmlessCommands = "check config completion health version help run mcp"

func elfbot(r *reader, c *invocation) string {
	r.guardElfbot(c.args[c.rest:])
	return r.subcommand(c)
}

// guardElfbot takes elfbot's arguments from its command on. A command that is added later is blocked until it is listed.
func (r *reader) guardElfbot(args []string) {
	if len(args) > 0 && !inList(harmlessCommands, args[0]) && !asksForHelp(args) {
		r.Blacklist("elfbot-admin", "runs one of elfbot's own admin commands")
	}
}

// afterDashes runs what follows "--", or else the first operand and what follows that.
func afterDashes(r *reader, c *invocation) string {
	at := slices.Index(c.args, "--") + 1
	if at == 0 && len(c.operands) > 0 {
		at = slices.Index(c.args, c.operands[0])
	}
	return r.start(c, at)
}

// packageRunner drops the version from names such as rimraf@5.
func packageRunner(r *reader, c *invocation) string {
	if c.rest < len(c.args) {
		if name, _, versioned := strings.Cut(c.args[c.rest], "@"); versioned && name != "" {
			c.args = slices.Concat(c.args[:c.rest], []string{name}, c.args[c.rest+1:])
		}
	}
	return r.wrapped(c)
}

// containerTool gives every container tool's subcommands docker's or kubectl's rows.
func containerTool(r *reader, c *invocation) string {
	family := *c
	family.name = "docker"
	if c.name == "kubectl" || c.name == "oc" {
		family.name = "kubectl"
	}
	return r.subcommand(&family)
}

func shellProgram(r *reader, c *invocation) string {
	args := c.args[c.rest:]
	for len(args) > 0 && strings.HasPrefix(args[0], "+") || len(args) > 1 && (args[0] == "-" || args[0] == "-c") {
		args = args[1:]
	}
	simple := !slices.ContainsFunc(c.given, func(o option) bool { return len(o.name) != 2 || !strings.Contains("celuxo", o.name[1:]) })
	if !simple || !c.has("-c") || len(args) == 0 || c.name != "sh" && c.name != "bash" && c.name != "dash" {
		r.impure(c)
	}
	switch {
	case c.has("-n") && len(args) > 0:
		r.touch(effect.Read, args[0], false)
		return unknown
	case len(args) > 0 && (c.has("-c", "--command") || slices.Contains(c.args[c.rest:len(c.args)-len(args)], "-c")):
		var out string
		r.isolated(func() {
			if len(args) > 1 {
				r.set("0", args[1])
			}
			out = r.subshell(args[0], args[min(2, len(args)):], c.stdin)
		})
		return out
	case len(args) == 0 || c.has("-s"):
		if c.stdin == fileText && r.parallel > 0 {
			r.unreadable()
		}
		return r.runInput(c.stdin, args)
	}
	r.scriptArguments(c, args)
	return r.runInput(r.scriptIn(c, args[0]), args[1:])
}

// scriptArguments reads a script's path and its arguments, whose meaning is not known.
func (r *reader) scriptArguments(c *invocation, args []string) {
	if !installed(args[0]) {
		r.touch(effect.Read, args[0], false)
	}
	own := &invocation{program: &unknownProgram, name: ProgramName(args[0]), args: args[1:], offset: c.offset + len(c.args) - len(args) + 1, index: c.index}
	own.parse()
	r.applyOptions(own)
	r.applyOperands(own)
	r.findHazards(own, own.args)
	r.placeByVerb(own, args)
}

// python ends its own options at -c or -m.
func python(r *reader, c *invocation) string {
	for i, arg := range c.args[:c.rest] {
		letters := strings.TrimLeft(arg, "-BdEiIOqsSuvx3")
		if !isOption(arg) || arg[1] == '-' || letters == "" || letters[0] != 'c' && letters[0] != 'm' {
			continue
		}
		rest := c.args[i+1:]
		if len(letters) > 1 {
			rest = slices.Concat([]string{letters[1:]}, rest)
		}
		switch {
		case len(rest) == 0:
			return unknown
		case letters[0] == 'm':
			return r.run(rest, c.stdin, launch{offset: c.offset + i + 1, external: true})
		}
		r.inlineCode(c, rest[0], rest[1:])
		return c.transformed(c.stdin)
	}
	return interpreter(r, c)
}

func interpreter(r *reader, c *invocation) string {
	args := c.args[c.rest:]
	switch {
	case c.led:
		for _, o := range c.given {
			if o.role == secret {
				r.touch(effect.Read, o.value, false) // code in the command itself can show it
			}
		}
		for _, code := range c.scripts() {
			r.inlineCode(c, code, nil)
		}
		for _, file := range args {
			if c.hasRole(inPlace) {
				r.touch(effect.Write, file, false)
			} else if c.has("-n", "-p") && c.name != "node" {
				r.touch(effect.Read, file, false)
			} else {
				r.mention(file)
			}
		}
	case len(args) == 0:
		r.inlineCode(c, c.stdin, nil)
	default:
		r.scriptArguments(c, args)
		r.inlineCode(c, r.scriptIn(c, args[0]), nil)
	}
	return c.transformed(c.stdin)
}

func (r *reader) inlineCode(c *invocation, code string, args []string) {
	for _, arg := range args {
		r.mention(arg)
	}
	switch trimmed := strings.TrimSpace(code); {
	case code == "" || code == fileText:
	case strings.Contains(code, hidden):
		r.remoteCode()
	case strings.Trim(trimmed, unknown+fieldBreak) == "":
		r.unreadable()
	default:
		r.readShortCode(c, code)
		r.codeGetsHidden = strings.Contains(c.stdin, hidden)
		r.code(code, c.name == "perl" || c.name == "ruby" || c.name == "php")
	}
}

// scriptRuntime reads deno and bun, which are interpreters and package managers at once.
func scriptRuntime(r *reader, c *invocation) string {
	args := c.args[c.rest:]
	switch {
	case c.led || len(args) == 0 || args[0] == "-":
		r.Commands[c.index].Open = true
		return interpreter(r, c)
	case args[0] == "eval" && len(args) > 1:
		r.inlineCode(c, args[len(args)-1], nil)
	case args[0] == "run" && slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "http") || arg == "-" && c.stdin != "" }):
		r.remoteCode()
	}
	return r.subcommand(c)
}
