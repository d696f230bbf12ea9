package shell

import (
	"strings"

	"github.com/elfbot/elfbot/security/firewall/effect"
	"github.com/elfbot/elfbot/security/firewall/place"
)

// filePrograms are the tools whose work is reading and writing files.
func filePrograms() []program {
	return []program{
		{names: "cat", operands: roles{read}, traits: filesOnly, then: cat},
		{names: "tac", operands: roles{read}, traits: filesOnly | selects, options: options{text: "-s --separator"}},
		{names: "head, tail", operands: roles{read}, traits: filesOnly | selects, options: options{text: "-n -c --lines --bytes --pid"}},
		{names: "shellcheck, yamllint, hadolint", operands: roles{read}},
		{names: "nl", operands: roles{read}, traits: filesOnly, options: options{text: "-b -d -f -h -i -l -n -s -v -w"}},
		{names: "wc", operands: roles{read}, traits: filesOnly | counts, options: options{outward: "--files0-from"}, then: printsNumber},
		{names: "cut", operands: roles{read}, traits: filesOnly, options: options{text: "-d -f -c -b --delimiter --fields --output-delimiter"}},
		{names: "paste", operands: roles{read}, traits: filesOnly, options: options{text: "-d"}},
		{names: "comm, cmp, join, fold, fmt, expand, unexpand, column, od, hexdump, strings, pr", operands: roles{read}, traits: filesOnly},
		{names: "md5sum, sha1sum, sha256sum, sha512sum, shasum, cksum, b2sum, md5", operands: roles{read}, traits: filesOnly | counts, options: options{outward: "-c --check"}},
		{names: "rev, base32, basenc", operands: roles{read}, traits: filesOnly | decodes},
		{names: "base64", operands: roles{read}, traits: filesOnly | decodes, options: options{text: "-w --wrap", write: "-o --output", read: "--input"}},
		{names: "xxd", operands: roles{read, replace}, traits: filesOnly | decodes, options: options{text: "-c -g -l -s -o -cols -len", plain: "-ps -plain -revert"}},
		{names: "zcat, bzcat, xzcat, zstdcat, uudecode", operands: roles{read}, traits: decodes},
		{names: "less, more, bat, batcat, view, zless, dos2unix, iconv", operands: roles{read}, options: options{write: "-o --output"}},
		{names: "sort", operands: roles{read}, traits: filesOnly | selects,
			options: options{text: "-k -t -S --key --field-separator", write: "-o --output -T --temporary-directory", script: "--compress-program", outward: "--files0-from"}},
		{names: "uniq", operands: roles{read, replace}, traits: filesOnly | selects, options: options{text: "-f -s -w"}},
		{names: "shuf", operands: roles{read}, traits: selects, options: options{text: "-n -i", write: "-o --output"}},
		{names: "tr", operands: roles{text}, traits: filesOnly},
		{names: "diff, colordiff", operands: roles{read}, traits: filesOnly,
			options: options{text: "-I -U -C -W -F -L --label", exclude: "-x --exclude", read: "-X --from-file --to-file", recursive: "-r --recursive"}},
		{names: "file", operands: roles{stat}, traits: filesOnly, options: options{read: "-m --magic-file", outward: "-f --files-from -C --compile"}, then: fileType},
		{names: "stat", operands: roles{stat}, traits: filesOnly, options: options{text: "-c --format --printf"}},
		{names: "du", operands: roles{stat}, traits: filesOnly | here, options: options{text: "-d --max-depth --exclude", read: "-X", outward: "--files0-from"}},
		{names: "df, findmnt, lsblk, mountpoint, getfacl, lsattr, lsof", operands: roles{stat}},
		{names: "ls, dir, vdir, exa, eza", operands: roles{list}, traits: filesOnly | here, then: ls,
			options: options{text: "-I --ignore --hide", recursive: "-R --recursive --tree"}},
		{names: "tree", operands: roles{list}, traits: filesOnly | here, then: tree, options: options{text: "-L -I -P", write: "-o", outward: "-R --fromfile"}},
		{names: "grep, egrep, fgrep, ggrep, zgrep", operands: roles{text, read}, traits: filesOnly | here | selects, sweep: grepSweep, then: grep, options: options{
			text:        "-A -B -C -m -D --after-context --before-context --context --max-count --label",
			excludeFile: "--exclude",
			excludeDir:  "--exclude-dir",
			lead:        "-e --regexp",
			leadFile:    "-f --file",
			read:        "--exclude-from",
			filter:      "--include",
			recursive:   "-r -R -d --recursive --dereference-recursive --directories",
		}},
		{names: "rg", operands: roles{text, readTree}, traits: filesOnly | here | selects, sweep: ripgrepSweep, then: grep, options: options{
			text:     "-A -B -C -m -M -t -T -r -j -E -d --type --type-not --type-add --replace --max-count --max-depth --context --sort --color",
			lead:     "-e --regexp",
			leadFile: "-f --file",
			read:     "--ignore-file",
			filter:   "-g --glob --iglob",
			script:   "--pre --hostname-bin",
			plain:    "--files --ignore --pretty",
		}},
		{names: "ag, ack", operands: roles{text, readTree}, traits: here | selects, then: grep, sweep: agSweep,
			options: options{text: "-A -B -C -m", exclude: "--ignore", script: "--pager"}},
		{names: "sed, gsed", operands: roles{text, read}, traits: filesOnly | open, then: sed,
			options: options{lead: "-e --expression", leadFile: "-f --file", text: "-l --line-length", inPlace: "-i -I --in-place"}},
		{names: "awk, gawk, mawk, nawk", operands: roles{text, read}, traits: filesOnly | open, then: awk,
			options: options{text: "-F -v -i --field-separator --assign --include", lead: "-e --source", leadFile: "-f -E --file --exec"}},
		{names: "jq, gojq", operands: roles{text}, traits: filesOnly, then: jq},
		{names: "yq", operands: roles{text}, then: jq},
		{names: "find, gfind", operands: roles{text}, traits: filesOnly | open, then: find},
		{names: "fd, fdfind", operands: roles{text}, traits: open, then: fd},

		{names: "tee", operands: roles{text}, traits: filesOnly | open, then: tee},
		{names: "sponge", operands: roles{text}, then: tee},
		{names: "touch", operands: roles{write}, traits: filesOnly, options: options{text: "-d -t --date", stat: "-r --reference"}},
		{names: "mkdir", operands: roles{write}, traits: filesOnly, options: options{text: "-m --mode"}},
		{names: "truncate, fallocate", operands: roles{replace}, traits: open, options: options{text: "-s -l --size", stat: "-r --reference"}},
		{names: "mkfifo, mknod, chattr, setfacl, strip", operands: roles{write}, traits: open},
		{names: "chmod", operands: roles{text}, traits: filesOnly | open, options: options{recursive: "-R --recursive"}, then: changeMode},
		{names: "chown, chgrp", operands: roles{text}, traits: open, options: options{recursive: "-R --recursive"}, then: changeMode},
		{names: "rm, grm, unlink", operands: roles{remove}, traits: filesOnly | open, options: options{recursive: "-r -R --recursive"}, then: rm},
		{names: "rmdir", operands: roles{remove}, traits: filesOnly | open, then: removeDir},
		{names: "shred, srm, wipe", operands: roles{remove}, traits: open, options: options{text: "-n -s", recursive: "-r -R"}},
		{names: "trash, trash-put, rimraf, del-cli", operands: roles{text}, traits: open, then: removeTrees},
		{names: "cp, gcp", operands: roles{text}, traits: filesOnly | open, then: transfer, options: options{
			stat: "-t --target-directory", recursive: "-r -R -a --recursive --archive", outward: "-s -l -S -b --symbolic-link --link --parents --suffix --backup"}},
		{names: "mv, gmv", operands: roles{text}, traits: filesOnly | open, then: transfer, options: options{stat: "-t --target-directory", outward: "-S -b --suffix --backup"}},
		{names: "install", operands: roles{text}, traits: open, then: transfer, options: options{stat: "-t --target-directory", text: "-m -o -g --mode --owner --group"}},
		{names: "ditto", operands: roles{text}, traits: open, then: transfer},
		{names: "scp", operands: roles{text}, traits: open | network, then: transfer, options: options{text: "-P -o -J -l -c", secret: "-i -F", script: "-S", recursive: "-r"}},
		{names: "rsync", operands: roles{text}, traits: open, then: transfer, options: options{
			text: "-f --include --filter --chmod --chown", exclude: "--exclude", read: "--files-from --exclude-from --include-from --password-file",
			script: "-e --rsh --rsync-path", write: "--log-file --backup-dir", recursive: "-r -a --recursive --archive"}},
		{names: "ln", operands: roles{text}, traits: open, then: link, options: options{stat: "-t --target-directory"}},
		{names: "dd", operands: roles{text}, traits: open, then: dd},
		{names: "split, csplit", operands: roles{read, write}, options: options{text: "-l -b -n -a -C", script: "--filter"}},
		{names: "patch", operands: roles{write, read}, traits: open, then: patch,
			options: options{text: "-p -F", read: "-i --input", write: "-o --output -r", enter: "-d --directory"}},
		{names: "apply_patch, applypatch", operands: roles{text}, traits: open, then: patch},
		{names: "vi, vim, nvim, ex, ed, nano, emacs, code", traits: open},
		{names: "tar, gtar, bsdtar", operands: roles{text}, traits: open, then: tar},
		{names: "zip", operands: roles{text}, then: zip},
		{names: "7z, 7za, rar", operands: roles{text, named, readTree}, traits: open},
		{names: "unzip", operands: roles{read, text}, traits: decodes, options: options{write: "-d", text: "-x -P"}, then: unzip},
		{names: "gzip, gunzip, bzip2, bunzip2, xz, unxz, zstd", operands: roles{read}, traits: decodes, options: options{recursive: "-r", write: "-o"}, then: compress},
	}
}

func cat(r *reader, c *invocation) string {
	if len(c.operands) == 0 && len(c.given) == 0 {
		if c.name == "cat" && r.substituting > 0 && !r.piped && c.stdin != "" && place.Known(c.stdin) {
			r.Commands[c.index].Wrapping = effect.Transparent // $(cat <<EOF ...) is a way to write text
		}
		return c.stdin
	}
	var out strings.Builder
	for _, file := range c.operands {
		if text := r.contents(file); file == "-" || file == "/dev/stdin" {
			r.print(&out, c.stdin)
		} else if text != fileText || out.String() != fileText {
			r.print(&out, text)
		}
	}
	if len(c.given) > 0 {
		return c.transformed(c.stdin + out.String())
	}
	return out.String()
}

func printsNumber(_ *reader, c *invocation) string {
	if len(c.operands) > 0 {
		return unknown
	}
	return someNumber
}

// fileType catches the one option with which file prints another file's lines.
func fileType(r *reader, c *invocation) string {
	if c.hasRole(outward) {
		for _, arg := range c.operands {
			r.touch(effect.Read, arg, false)
		}
	}
	return unknown
}

func ls(r *reader, c *invocation) string {
	if c.has("-l") || c.tree {
		return unknown
	}
	var out strings.Builder
	for _, arg := range c.operands {
		if arg == "." || !place.Wild(arg) && !c.has("-d") {
			out.WriteString("*\n")
		}
		if !place.Wild(arg) && c.has("-a", "-A", "--all") {
			out.WriteString(r.listed(arg+"/"+place.SomeName, effect.Filter{}) + "\n")
		}
		if arg != "." && (place.Wild(arg) || c.has("-d") || strings.Contains(place.Base(arg), ".")) {
			out.WriteString(arg + "\n")
		}
	}
	return out.String()
}

func tree(r *reader, c *invocation) string {
	for _, dir := range c.operands {
		r.touch(effect.List, dir, !c.has("-L"))
	}
	return unknown
}

// jq has options that take two values, so it reads its own arguments.
func jq(r *reader, c *invocation) string {
	filterSeen, op := false, effect.Read
	if c.name == "yq" && hasOption(c.args, "-i|--inplace|--in-place") {
		op = effect.Write
	}
	for i := 0; i < len(c.args); i++ {
		switch arg := c.args[i]; {
		case arg == "--arg" || arg == "--argjson":
			i += 2
		case arg == "--indent" || c.name == "yq" && (arg == "-o" || arg == "-p"):
			i++
		case (arg == "--slurpfile" || arg == "--rawfile") && i+2 < len(c.args):
			i += 2
			r.touch(effect.Read, c.args[i], false)
		case isOption(arg):
			if hasOption(c.args[i:i+1], "-f|--from-file|-L") {
				filterSeen = true
				r.impure(c)
			}
		case c.name == "yq" && (arg == "e" || arg == "eval"):
		case filterSeen:
			r.touch(op, arg, false)
		default:
			filterSeen = true
			// These read the environment, or files that are not named as arguments.
			if jqReadsEnvironment(arg) || strings.Contains(arg, "import") || strings.Contains(arg, "include") {
				r.impure(c)
			}
			if c.name == "yq" && i == len(c.args)-1 && c.stdin == "" {
				r.mention(arg)
			}
		}
	}
	return c.transformed(c.stdin)
}

func jqReadsEnvironment(filter string) bool {
	return strings.Contains(strings.ToLower(strings.ReplaceAll(filter, ".env", "")), "env")
}

func tee(r *reader, c *invocation) string {
	for _, file := range c.operands {
		appends := c.has("-a", "--append")
		if appends || c.name == "sponge" {
			r.touch(effect.Write, file, false)
		} else {
			r.overwrite(file)
		}
		r.remember(file, c.stdin, appends)
	}
	return c.stdin
}

func rm(r *reader, c *invocation) string {
	if c.has("--no-preserve-root") {
		r.Blacklist("wipe", "is set to wipe the root")
	}
	return ""
}

// removeDir leaves to a person the parents that -p removes too.
func removeDir(r *reader, c *invocation) string {
	if len(c.given) > 0 {
		r.impure(c)
	}
	return ""
}

func removeTrees(r *reader, c *invocation) string {
	for _, arg := range c.operands {
		r.touch(effect.Delete, arg, true)
	}
	return ""
}

// changeMode reads chmod and chown, where a mode such as -x may look like an option.
func changeMode(r *reader, c *invocation) string {
	files := c.operands
	if len(files) > 0 && !c.has("-x", "-w", "-r", "--reference") {
		mode := files[0]
		setsID := strings.Contains(mode, "s") && strings.ContainsAny(mode, "+=") || len(mode) == 4 && strings.ContainsAny(mode[:1], "234567") && strings.Trim(mode, "01234567") == ""
		if c.name == "chmod" && setsID {
			r.Flag("privilege", "makes a program run with its owner's privileges")
		}
		files = files[1:]
	}
	for _, file := range files {
		r.access(effect.Access{Op: effect.Write, Written: file, Tree: c.tree, Unseen: c.name == "chmod"})
		if !c.tree {
			continue
		}
		r.impure(c)
		if dir := r.resolve(strings.TrimSuffix(file, "*")); place.IsRoot(dir) {
			r.Blacklist("wipe", "changes the owner or mode of every file below "+dir)
		}
	}
	return ""
}
