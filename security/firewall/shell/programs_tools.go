package shell

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/elfbot/elfbot/security/firewall/effect"
	"github.com/elfbot/elfbot/security/firewall/place"
)

// toolPrograms are network clients, database clients, compilers and package managers.
func toolPrograms() []program {
	return []program{
		{names: "curl", operands: roles{address}, traits: open | network, then: download, options: options{
			text: "-X -u -A -e -m -x -r -z --request --user --user-agent --referer --max-time --connect-timeout --retry --proxy --data-raw --form-string " +
				"--resolve --proto --request-target --oauth2-bearer",
			upload:  "-d -F -H -w --data --data-binary --data-ascii --data-urlencode --form --header --json --write-out --url-query --variable",
			read:    "-T -K -b --upload-file --config --netrc-file --cookie",
			secret:  "-E --cert --key --cacert",
			write:   "-o -D -c --output --output-dir --dump-header --cookie-jar --trace --trace-ascii --stderr",
			address: "--url",
			named:   "--unix-socket",
			plain:   "--head --netrc",
		}},
		{names: "wget, aria2c", operands: roles{address}, traits: open | network, then: download, options: options{
			text:   "-U -T -t -e --header --post-data --user --password --user-agent --timeout --tries --method",
			read:   "-i --input-file --post-file --body-file --load-cookies --config",
			secret: "--certificate --private-key",
			write:  "-O -o -a -P -d --output-document --output-file --directory-prefix --save-cookies",
		}},
		{names: "http, https, xh, httpie", operands: roles{upload}, traits: open | network, options: options{write: "-o --output"}, then: httpie},
		{names: "nc, ncat, netcat", operands: roles{text}, traits: open | network, options: options{text: "-p -w -s"}, then: socket},
		{names: "socat, telnet, ftp, sftp, lynx, w3m", traits: open | network, then: socket},
		{names: "dig, nslookup, host, ping", operands: roles{address}, traits: network, options: options{read: "-f"}},
		{names: "openssl, gpg, age", traits: open | decodes, options: options{write: "-out -o --output", read: "-in", text: "-subj"}},
		{names: "ssh-keygen", traits: open, options: options{text: "-t -b -C -N", named: "-f"}, then: keygen},
		{names: "ssh-add", operands: roles{secret}, traits: open},
		{names: "ssh-copy-id", traits: open | byVerb, options: options{secret: "-i"}},
		{names: "venv, virtualenv, uv venv", operands: roles{text}, options: options{text: "-p --python --prompt"}, then: virtualEnv},
		{names: "dotenv, env-cmd", operands: roles{command}, traits: open, wrapping: effect.Runner, then: dotenv, options: options{secret: "-e -f --file", text: "-c -v"}},

		{names: "psql, pgcli", operands: roles{text}, traits: open, then: database,
			options: options{query: "-c --command", read: "-f --file", write: "-o --output -L", text: "-h -p -U -d -v"}},
		{names: "mysql, mariadb, mycli", operands: roles{text}, traits: open, then: database, options: options{query: "-e --execute", text: "-h -P -u -D", inPlace: "-p"}},
		{names: "sqlite3, sqlite, duckdb, litecli", operands: roles{named, query}, traits: open, then: database, options: options{query: "-cmd -c", read: "-init"}},
		{names: "mongo, mongosh", traits: open, then: database, options: options{query: "--eval"}},
		{names: "sqlcmd, cqlsh, clickhouse-client, clickhouse, cockroach, snowsql, bq, influx, invoke-sqlcmd", operands: roles{query}, traits: open | byVerb, then: database,
			options: options{query: "-Q -q -e --query --execute -Query", read: "-i -f"}},
		{names: "redis-cli, valkey-cli, keydb-cli", operands: roles{text}, traits: open, then: database, options: options{text: "-h -p -a -n -u", write: "--rdb"}},

		{names: "gcc, g++, cc, c++, clang, clang++, ld, rustc, nvcc, gfortran, javac", operands: roles{text}, then: compile, options: options{
			text: "-I -L -B -F -D -U -W -l -x -isystem -idirafter -isysroot -iquote -rpath -cp -classpath --sysroot", write: "-o -MF", read: "-include"}},
		{names: "ldd, nm, readelf, objdump, otool", operands: roles{text}, then: compile},
		{names: "make, gmake, ninja", traits: byVerb, options: options{enter: "-C --directory", read: "-f --file", text: "-I"}},
		{names: "pytest, py.test", options: options{text: "-k -m -p -W --deselect"}},
		{names: "jest, vitest, mocha", options: options{text: "-t -g --testNamePattern"}},
		{names: "go", operands: roles{verb}, options: options{enter: "-C"}},
		{names: "go run", traits: unbundled, then: goRun, options: options{text: "-ldflags -gcflags -tags", script: "-exec -toolexec"}},
		{names: "go *", traits: unbundled, options: options{text: "-run -skip -bench -ldflags -gcflags -tags",
			write: "-o -coverprofile -cpuprofile -memprofile -blockprofile -mutexprofile -trace -outputdir", script: "-exec -toolexec"}},
		{names: "npm, pnpm, yarn", operands: roles{verb}, traits: byVerb, options: options{enter: "-C --prefix --cwd --dir", text: "-w -F --filter --workspace"}},
		{names: "pnpm *, yarn *, bun *", then: packageScript},
		{names: "aws", operands: roles{verb}, traits: byVerb, options: options{text: "--profile --region --output"}},
		{names: "aws ssm, aws logs", operands: roles{text}, then: addresses},
		{names: "npm config, pnpm config, yarn config, npm set", operands: roles{text}, then: npmConfig},
		{names: "uv, poetry, pipenv, pdm, hatch, rye, pixi, pipx, bundle, conda, mamba, micromamba, asdf, rbenv, pyenv, composer, direnv, rustup", operands: roles{verb}, traits: byVerb},
		{names: "gh, glab", traits: network | byVerb, then: forgeClient, options: options{
			text: "-t -b -m -q -f -S -R -l -n -d --title --body --message --jq --template --search --notes --repo --raw-field", upload: "--field", read: "--body-file --input --notes-file"}},
		{names: "crontab", operands: roles{read}, traits: open, options: options{text: "-u"}, then: crontab},
		{names: "mkfs, mke2fs, mkswap, mkdosfs, mkntfs, newfs, wipefs, blkdiscard, fdisk, sfdisk, cfdisk, gdisk, sgdisk, parted, cryptsetup, badblocks, pvcreate",
			operands: roles{text}, traits: open, then: formatDisk},
	}
}

// virtualEnv makes a directory, which may be called .env and is no file of secrets.
func virtualEnv(r *reader, c *invocation) string {
	for _, dir := range c.operands {
		r.touch(effect.Write, dir+"/pyvenv.cfg", false)
	}
	return unknown
}

// dotenv starts a command with a file's settings. Its other forms print them.
func dotenv(r *reader, c *invocation) string {
	switch args := c.args[c.rest:]; {
	case len(args) > 0 && args[0] == "run":
		return r.subcommand(c)
	case len(args) == 0 || inList("list get set unset", args[0]) || c.has("-p"):
		file, _ := c.value("-e", "-f", "--file")
		r.touch(effect.Read, cmp.Or(file, ".env"), false)
		return place.Secret
	}
	return r.wrapped(c)
}

// goRun places the package that is run as if it were the program.
func goRun(r *reader, c *invocation) string {
	if len(c.operands) == 0 {
		return unknown
	}
	words := c.args[slices.Index(c.args, c.operands[0]):]
	if name, _, _ := strings.Cut(place.Base(words[0]), "@"); name == "elfbot" {
		r.guardElfbot(c.operands[1:])
	}
	r.placeByVerb(&invocation{program: c.program, name: ProgramName(words[0]), index: c.index}, words)
	return unknown
}

func keygen(r *reader, c *invocation) string {
	if !c.has("-f") {
		r.touch(effect.Write, "~/.ssh", false)
	}
	return unknown
}

// compile lets a build use installed libraries and headers.
func compile(r *reader, c *invocation) string {
	for _, arg := range c.operands {
		if !installed(arg) {
			r.touch(effect.Read, strings.TrimPrefix(arg, "@"), false)
		}
	}
	return unknown
}

// packageScript knows the tools that pnpm and yarn run when no script has their name.
func packageScript(r *reader, c *invocation) string {
	if slices.Contains(strings.Fields("prisma sequelize typeorm supabase vercel netlify firebase wrangler serverless cdk sst lerna changeset rimraf"), c.args[0]) {
		r.Commands[c.index].Wrapping = effect.Runner
		return r.start(c, 0)
	}
	return unknown
}

func npmConfig(r *reader, c *invocation) string {
	if c.name == "npm set" || HasArguments(c.args, []string{"set|delete|rm|edit"}, true) {
		r.touch(effect.Write, "~/.npmrc", false)
	}
	return unknown
}

func crontab(r *reader, c *invocation) string {
	if !c.has("-l") {
		r.Flag("write-outside", "changes the user's scheduled jobs")
	}
	return unknown
}

// formatDisk leaves alone the options that only list, and images in ordinary files.
func formatDisk(r *reader, c *invocation) string {
	formats := strings.HasPrefix(c.name, "mk") || c.name == "newfs"
	if !formats && HasArguments(c.args, []string{"-l|--list|-p|--print"}, true) || HasArguments(c.args, []string{"*", "print|status|luksdump"}, true) || asksForHelp(c.args) {
		return unknown
	}
	namesDevice := strings.Contains(strings.Join(c.args, " "), "dev")
	for _, arg := range c.operands {
		if ext := path.Ext(arg); (ext == ".img" || ext == ".raw" || ext == ".iso") && !namesDevice {
			r.touch(effect.Write, arg, false)
			return unknown
		}
	}
	r.Blacklist("overwrite-disk", "formats or repartitions a disk with "+c.name)
	return unknown
}
