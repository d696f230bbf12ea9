package shell

import (
	"strings"

	"github.com/elfbot/elfbot/security/firewall/effect"
	"github.com/elfbot/elfbot/security/firewall/place"
)

// A use is what a function of Python, JavaScript, Ruby, Perl or PHP does with its arguments.
type use uint8

const (
	ignores  use = iota
	builds       // returns its arguments, joined as a path
	opens        // reads, or writes if a mode says so
	reads        // and the others below act on the first argument, or else on the receiver
	lists        //
	writes       //
	deletes      //
	copies       // reads the first and writes the second
	moves        //
	spawns       // runs a command
	executes     // runs code
	conceals     // returns what is downloaded or decoded
	goesHome     // returns the home directory
)

func useOf(function string) use {
	switch function {
	case "Path", "PosixPath", "Pathname", "join", "joinpath", "resolve", "expanduser", "expandvars", "expand_path", "abspath", "realpath", "normpath", "str", "":
		return builds
	case "open", "fopen", "openSync", "FileIO":
		return opens
	case "read", "read_text", "read_bytes", "readFile", "readFileSync", "readTextFile", "readTextFileSync", "createReadStream", "readlines", "binread", "foreach",
		"file_get_contents", "readfile", "file", "load_dotenv", "dotenv_values", "read_csv", "read_json", "loadtxt", "connect", "require", "slurp", "read_file",
		"pg_read_file", "load_file", "LOAD_FILE", "parse_ini_file", "from_service_account_file", "readLines",
		"fileinput.input", "FileInput", "linecache.getline", "getlines", "read_table", "genfromtxt", "fromfile", "run_path", "ZipFile",
		"from_private_key_file", "load_kube_config", "YAML.load_file", "readJson", "readJsonSync", "loadEnvFile", "Dotenv.load":
		return reads
	case "listdir", "scandir", "iterdir", "readdir", "readdirSync", "walk", "glob", "rglob", "opendir":
		return lists
	case "write_text", "write_bytes", "writeFile", "writeFileSync", "writeTextFile", "appendFile", "appendFileSync", "createWriteStream", "file_put_contents",
		"makedirs", "mkdir", "mkdirSync", "chmod", "chmodSync", "touch", "truncate", "writefile", "File.write", "IO.write":
		return writes
	case "rmtree", "unlink", "unlinkSync", "os.remove", "Deno.remove", "rmdir", "rmdirSync", "rm", "rmSync", "rm_rf", "rm_r", "remove_tree", "removedirs", "File.delete":
		return deletes
	case "shutil.copy", "copy2", "copyfile", "copytree", "copyFile", "copyFileSync", "cpSync", "cp", "cp_r", "symlink", "symlinkSync":
		return copies
	case "shutil.move", "os.rename", "os.replace", "File.rename", "fs.rename", "renameSync", "mv":
		return moves
	case "system", "popen", "Popen", "subprocess.run", "subprocess.call", "check_output", "check_call", "getoutput", "execSync", "execFileSync", "spawnSync",
		"spawn", "shell_exec", "passthru", "execvp", "os.execute", "child_process.exec":
		return spawns
	case "exec", "eval", "Function":
		return executes
	case "b64decode", "decodebytes", "a2b_base64", "fromhex", "unhexlify", "decompress", "atob", "base64_decode", "decode_base64", "decode64", "Buffer.from",
		"urlopen", "requests.get", "fetch", "codecs.decode":
		return conceals
	case "home", "homedir":
		return goesHome
	}
	return ignores
}

// A frame is an open parenthesis, or the statement itself.
type frame struct {
	use      use
	receiver string
	args     []string // the finished ones
	value    string   // the argument being read
	bare     bool     // a call without parentheses, which ends with its statement
}

// A codeReader follows literal text through the calls and variables of a
// program in any C-like or scripting language. It does not parse: what it
// cannot follow, it leaves.
type codeReader struct {
	*reader
	frames    []frame
	variables map[string]string
	target    string // the variable that the statement assigns
	perlish   bool   // calls need no parentheses, and backticks run commands
}

// code reads the literal paths and commands that a program's text opens and runs.
func (r *reader) code(src string, perlish bool) {
	r.inlined = true
	r.Spend(len(src))
	r.enter()
	defer r.leave()
	if strings.Contains(src, "fork") && (strings.Contains(src, "fork while") || strings.Contains(src, "os.fork()") && strings.Contains(src, "while ") && len(src) < 80) {
		r.Blacklist("fork-bomb", "is a fork bomb")
	}
	k := codeReader{reader: r, frames: make([]frame, 1, 8), perlish: perlish}
	for i := 0; i < len(src); {
		i = k.token(src, i)
	}
	k.endStatement()
}

func isNameByte(c byte) bool {
	return c == '_' || c == '$' || 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9'
}

func (k *codeReader) top() *frame { return &k.frames[len(k.frames)-1] }

func (k *codeReader) add(text string) {
	if top := k.top(); len(top.value)+len(text) <= 4096 {
		top.value += text
	}
}

// token reads what starts at i, and returns where the next starts.
func (k *codeReader) token(src string, i int) int {
	switch c := src[i]; {
	case c == ' ':
	case isNameByte(c):
		return k.name(src, i)
	case c == '"' || c == '\'' || c == '`':
		return k.literal(src, i)
	case c == '#' && (i == 0 || src[i-1] == ' ' || src[i-1] == '\n'):
		if end := strings.IndexByte(src[i:], '\n'); end >= 0 {
			return i + end
		}
		return len(src)
	case c == '(':
		k.push(frame{use: builds})
	case c == ')':
		k.pop()
	case c == ',':
		top := k.top()
		if top.use != ignores && len(top.args) < 64 {
			top.args = append(top.args, top.value)
		}
		top.value = ""
	case c == '/' && k.top().value != "":
		k.add("/")
	case c == ';' || c == '\n' && (len(k.frames) == 1 || k.top().bare):
		k.endStatement()
	case c == ':' && len(k.frames) == 1 && k.target != "":
		k.endStatement()
	case (c == '=' || c == ':' || c == '{') && len(k.frames) == 1:
		k.top().value = ""
	}
	return i + 1
}

func (k *codeReader) push(f frame) {
	if len(k.frames) < maxNesting {
		k.frames = append(k.frames, f)
	}
}

func (k *codeReader) name(src string, start int) int {
	end, last := start, start
	for end < len(src) && (isNameByte(src[end]) || src[end] == '.' && end+1 < len(src) && isNameByte(src[end+1]) && src[end+1] != '$') {
		end++
		if src[end-1] == '.' {
			last = end
		}
	}
	dotted, rest := src[start:end], strings.TrimLeft(src[end:], " ")
	called, method := strings.HasPrefix(rest, "("), start > 0 && src[start-1] == '.'
	if called || k.perlish {
		f := frame{use: useOf(dotted), bare: !called}
		if f.use == ignores && last > start {
			f.use = useOf(src[last:end])
		}
		if method {
			f.receiver, k.top().value = k.top().value, ""
		} else if last > start {
			f.receiver = k.variables[src[start:last-1]]
		}
		if called {
			k.push(f)
			return len(src) - len(rest) + 1
		}
		if f.use != ignores && f.use != builds {
			k.push(f)
			return end
		}
	}
	switch value, known := k.variables[dotted]; {
	case strings.HasPrefix(rest, "=") && !strings.HasPrefix(rest, "=="), strings.HasPrefix(rest, "in ") && strings.HasSuffix(src[:start], "for "):
		if len(k.frames) == 1 {
			k.target = dotted
		}
	case known:
		k.add(value)
	case strings.HasSuffix(dotted, "HOME"):
		k.add("~")
	case end-start <= 2 && end < len(src) && (src[end] == '"' || src[end] == '\''), dotted == "in", dotted == "new", dotted == "await", dotted == "os.environ", dotted == "ENV", dotted == "$ENV":
	case len(k.frames) > 1 && k.top().use != ignores || k.target != "":
		k.add(unknown)
	}
	return end
}

func (k *codeReader) literal(src string, start int) int {
	quote := src[start : start+1]
	if strings.HasPrefix(src[start:], strings.Repeat(quote, 3)) {
		quote = src[start : start+3]
	}
	end := start + len(quote)
	for ; end < len(src) && (src[end] != quote[0] || !strings.HasPrefix(src[end:], quote)); end++ {
		if src[end] == '\\' {
			end++
		} else if src[end] == '\n' && len(quote) == 1 && quote != "`" {
			return end // a stray quote, as in a comment or a pattern
		}
	}
	if end >= len(src) {
		return len(src)
	}
	text := src[start+len(quote) : end]
	switch {
	case quote == "`" && k.perlish:
		k.spawn(text)
	case text == "HOME" || text == "USERPROFILE":
		k.add("~")
	case len(k.frames) > 1 && k.top().use == ignores, len(text) > 4096:
	case strings.Contains(text, `\`) && !strings.Contains(text, `:\`) && (start == 0 || src[start-1] != 'r'):
		k.add(unescape(text))
	default:
		k.add(strings.ReplaceAll(text, `\\`, `\`))
	}
	return end + len(quote)
}

func (k *codeReader) endStatement() {
	for len(k.frames) > 1 {
		k.pop()
	}
	if value := k.top().value; k.target != "" && strings.Trim(value, unknown) != "" {
		if k.variables == nil {
			k.variables = map[string]string{}
		}
		k.variables[k.target] = value
	} else if k.target != "" {
		delete(k.variables, k.target)
	}
	k.target, k.frames[0] = "", frame{}
}

func (k *codeReader) pop() {
	if len(k.frames) == 1 {
		return
	}
	f := *k.top()
	k.frames = k.frames[:len(k.frames)-1]
	if f.use == ignores {
		if strings.Contains(f.receiver+f.value, hidden) {
			k.add(hidden)
		} else if f.value == "~" {
			k.add("~")
		} else if len(k.frames) > 1 && k.top().use != ignores || k.target != "" {
			k.add(unknown)
		}
		return
	}
	if f.value != "" {
		f.args = append(f.args, f.value)
	}
	k.add(k.called(f))
}

// called records what a call does, and returns its value.
func (k *codeReader) called(f frame) string {
	args := f.args
	if f.receiver != "" && f.receiver != unknown && f.use != spawns && f.use != executes && (f.use != reads || len(args) == 0) {
		args = append([]string{f.receiver}, args...)
	}
	first, joined := "", strings.Join(args, "/")
	if len(args) > 0 {
		first = args[0]
	}
	switch f.use {
	case builds:
		return joined
	case goesHome:
		return "~"
	case conceals:
		if _, local := place.FromURL(first); local {
			k.path(effect.Read, first, false)
		}
		return hidden
	case opens:
		k.open(args)
	case reads:
		k.path(effect.Read, first, false)
	case lists:
		k.path(effect.List, first, false)
	case writes:
		k.path(effect.Write, first, false)
	case deletes:
		k.path(effect.Delete, first, true)
	case copies, moves:
		k.path(effect.Read, first, true)
		if f.use == moves {
			k.path(effect.Delete, first, true)
		}
		if len(args) > 1 {
			k.path(effect.Write, args[1], false)
		}
	case spawns:
		k.spawnArguments(args)
	case executes:
		if strings.Contains(first, hidden) || k.codeGetsHidden {
			k.remoteCode()
		} else if word, _, _ := strings.Cut(first, " "); programs()[word] != nil {
			k.spawn(first)
		} else {
			k.code(first, k.perlish)
		}
	default:
	}
	if strings.Contains(first, hidden) {
		return hidden
	}
	return unknown
}

// open reads open(path, mode), and Perl's open(handle, mode, path) and open(handle, ">path").
func (k *codeReader) open(args []string) {
	op := effect.Read
	for _, arg := range args {
		if strings.HasPrefix(arg, ">") || len(arg) <= 3 && strings.ContainsAny(arg, "wax+") && strings.Trim(arg, "rwaxbt+") == "" {
			op = effect.Write
		}
	}
	for i, arg := range args {
		if i == 0 || k.perlish && len(arg) > 3 {
			k.path(op, strings.TrimLeft(arg, "<>+ "), false)
		}
	}
}

// path skips what is not plainly a path, since most calls of these names are about something else.
func (k *codeReader) path(op effect.Op, p string, tree bool) {
	if p == "" || strings.ContainsAny(p, "\n"+hidden) || strings.Trim(p, unknown+"/") == "" && p != "/" {
		return
	}
	p = ExpandPlaces(k.Machine, p)
	if p[0] == unknown[0] || p[0] == '{' {
		// Where it starts is not known, so only its names are judged.
		p = "./" + place.SomeName + "/" + strings.TrimLeft(p, unknown+"/")
	}
	k.touch(op, p, tree)
}

func (k *codeReader) spawnArguments(args []string) {
	switch {
	case len(args) == 0 || !place.Known(args[0][:min(1, len(args[0]))]) && !strings.Contains(args[0], hidden):
	case strings.ContainsAny(args[0], " "+hidden):
		k.spawn(args[0])
	default:
		for i := range args {
			args[i] = strings.ReplaceAll(args[i], unknown, "x")
		}
		k.isolated(func() { k.run(args, "", launch{external: true}) })
	}
}

// spawn reads a command in which unknown parts are plain words, since the code around it is trusted no less than any script.
func (k *codeReader) spawn(command string) {
	k.subshell(strings.ReplaceAll(command, unknown, "x"), nil, "")
}
