package call

import (
	"slices"
	"strings"
)

// Kind is what a tool does, as far as the gate needs to know.
type Kind int

// The zero Kind is Other, so a tool that nobody listed is sensitive.
const (
	Other       Kind = iota
	Shell            // runs "command"
	ReadFile         // reads one file
	ListDir          // lists a directory
	Search           // searches below a directory: Glob, Grep
	Fetch            // fetches a URL
	ReadOnly         // reads something that has no path
	Signal           // safe, but not read-only
	EditFile         // writes files
	DeleteFile       // removes a file
	OwnBusiness      // steers the agent itself; any call that follows from it is asked about in turn
	ForPerson        // a question, a plan or a loss: it does nothing, and only a person can answer it
)

// Tool is a row of the table of tools.
type Tool struct {
	Name  string // ours; an unknown tool keeps the name that it came with
	Kind  Kind
	Patch bool // the input is a multi-file patch, not a path
}

// ReadOnly reports whether plan mode lets the tool through.
func (t Tool) ReadOnly() bool {
	return t.Kind == ReadFile || t.Kind == ListDir || t.Kind == Search || t.Kind == Fetch || t.Kind == ReadOnly
}

// Safe reports whether the tool needs no person in the default mode.
func (t Tool) Safe() bool { return t.ReadOnly() || t.Kind == Signal }

// Arguments that several tools share. One that ends in [] may be a list or an object.
const (
	oneFile    = "file_path path filePath filepath target_file notebook_path absolute_path file filename file_name"
	oneFolder  = "path dir_path target_directory directory dir"
	anyTool    = "description explanation justification reason timeout timeout_ms"
	shellTakes = "cwd workdir working_directory dir_path directory path run_in_background is_background background " +
		"dangerouslyDisableSandbox sandbox_permissions additional_permissions[] prefix_rule[] login"
	skipping    = "ignore[] ignore_globs[] exclude[] respect_git_ignore respect_gemini_ignore file_filtering_options[] no_ignore recursive limit offset"
	searchTakes = oneFolder + " file_path paths[] glob include[] include_pattern exclude_pattern case_sensitive head_limit " + skipping
	editTakes   = "content contents text old_string new_string oldString newString old_text new_text replace_all replaceAll edits[] " +
		"instruction expected_replacements allow_multiple new_source cell_id cell_type edit_mode encoding append"
	businessTakes = "prompt message task task_id shell_id agent_id agent_type block todos[] items[] model fork_context task_name " +
		"delaySeconds operation filePath line character paths[] server uri cursor"
)

// A row is a tool under some of its names, with the shape that tells it from another tool of such a name.
type row struct {
	Tool
	names string
	needs string // arguments of which one must be given, as text; empty if none must
	takes string // its other arguments; with needs, empty if the name alone settles it
}

var table = []row{
	{Tool{Name: "Bash", Kind: Shell}, "Bash run_shell_command", "", ""},
	{Tool{Name: "Bash", Kind: Shell}, "shell", "command", shellTakes},
	{Tool{Name: "PowerShell", Kind: Shell}, "PowerShell pwsh", "", ""},
	{Tool{Name: "Cmd", Kind: Shell}, "Cmd", "command", shellTakes},
	{Tool{Name: "Read", Kind: ReadFile}, "Read read_file", oneFile, "offset limit pages start_line end_line encoding"},
	{Tool{Name: "ListDir", Kind: ListDir}, "ListDir list_directory list_dir ls", "", oneFolder + " depth " + skipping},
	{Tool{Name: "Glob", Kind: Search}, "Glob", "", "pattern glob_pattern " + searchTakes},
	{Tool{Name: "Grep", Kind: Search}, "Grep grep_search search_file_content", "", searchTakes + " pattern query type output_mode multiline " +
		"context before after -A -B -C -i -n -o fixed_strings names_only max_matches_per_file total_max_matches"},
	{Tool{Name: "read_many_files", Kind: Search}, "read_many_files", "", searchTakes + " useDefaultExcludes"},
	{Tool{Name: "WebFetch", Kind: Fetch}, "WebFetch web_fetch", "", "url urls[] prompt format extractMode maxChars"},
	{Tool{Name: "WebSearch", Kind: ReadOnly}, "WebSearch google_web_search web_search", "",
		"query search_term q allowed_domains[] blocked_domains[] count limit max_results country language freshness"},
	{Tool{Name: "list_skills", Kind: ReadOnly}, "list_skills", "", "query limit"},
	{Tool{Name: "read_skill", Kind: ReadOnly}, "read_skill", "", "name skill skill_name id path"},
	{Tool{Name: "Notify", Kind: Signal}, "Notify", "", "text message title body level"},
	{Tool{Name: "SessionsYield", Kind: Signal}, "SessionsYield", "", "text message"},
	{Tool{Name: "SessionsHistory", Kind: Signal}, "SessionsHistory", "", "session session_id session_key sessionKey limit includeTools"},
	{Tool{Name: "Write", Kind: EditFile}, "Write write_file", oneFile, editTakes},
	{Tool{Name: "Edit", Kind: EditFile}, "Edit replace multiedit notebookedit", oneFile, editTakes},
	{Tool{Name: "Edit", Kind: EditFile, Patch: true}, "apply_patch", "command patchText patch input", "cwd workdir"},
	{Tool{Name: "Delete", Kind: DeleteFile}, "Delete delete_file", oneFile, "recursive force"},
	{Tool{Name: QuestionTool, Kind: ForPerson}, QuestionTool, "question", "options[]"},
	{Tool{Name: PlanTool, Kind: ForPerson}, PlanTool, "plan", ""},
	{Tool{Name: PlanTool, Kind: ForPerson}, "ExitPlanMode", "", ""},
	{Tool{Name: NoticeTool, Kind: ForPerson}, NoticeTool, "text", factsField + "[] " + blockedField + "[]"},
	{Tool{Name: LossTool, Kind: ForPerson}, LossTool, "after", "undo " + strings.Join(WaysOfLosing, "[] ") + "[]"},
	{Tool{Name: "Agent", Kind: OwnBusiness}, "Agent task invoke_agent", "", "prompt subagent_type agent_name name model run_in_background resume isolation"},
	{Tool{Name: "Skill", Kind: OwnBusiness}, "Skill activate_skill", "", "skill name args"},
}

// ownBusiness lists more tools of that kind, which keep their names.
const ownBusiness = `spawn_agent collaborationspawn_agent SendMessage ListAgents TaskStop TaskOutput KillShell TodoWrite
	EnterPlanMode ScheduleWakeup CronList LSP ReadLints ListMcpResourcesTool ReadMcpResourceTool list_mcp_resources read_mcp_resource`

// codingAgents are the programs, as their hooks name them in an Origin, whose names for tools the table holds.
// Their tools gain arguments from one version to the next, and stay what they are.
var codingAgents = []string{"Claude Code", "Codex", "Gemini CLI", "Cursor"}

// A shapedTool is a row, ready for looking up.
type shapedTool struct {
	Tool
	needs  []string
	nested map[string]bool // for each argument, whether it may be a list or an object; nil if the name alone settles it
}

func (r row) shaped() shapedTool {
	t := shapedTool{Tool: r.Tool, needs: strings.Fields(r.needs)}
	if r.needs+r.takes == "" {
		return t
	}
	t.nested = map[string]bool{}
	for argument := range strings.FieldsSeq(r.needs + " " + r.takes + " " + anyTool) {
		name, nested := strings.CutSuffix(argument, "[]")
		t.nested[name] = nested
	}
	return t
}

var tools = func() map[string]shapedTool {
	byName := map[string]shapedTool{}
	for _, row := range table {
		shaped := row.shaped()
		for name := range strings.FieldsSeq(row.names) {
			byName[name], byName[Fold(name)] = shaped, shaped
		}
	}
	business := row{Tool: Tool{Kind: OwnBusiness}, takes: businessTakes}.shaped()
	for business.Name = range strings.FieldsSeq(ownBusiness) {
		byName[Fold(business.Name)] = business
	}
	return byName
}()

func lookup(name string) shapedTool {
	if t, ok := tools[name]; ok {
		return t
	}
	if t, ok := tools[Fold(name)]; ok {
		return t
	}
	return shapedTool{Tool: Tool{Name: name}}
}

// LookupTool maps any agent's name for a tool onto ours, ignoring case. For a call, use ToolOf.
func LookupTool(name string) Tool { return lookup(name).Tool }

// ToolOf is the tool that a call is to. A call with a known tool's name and another shape is to an unknown tool,
// since an agent's own "notify" or "delete" may do anything.
func ToolOf(r Request) Tool {
	t := lookup(r.Tool)
	if t.nested == nil || t.fits(r.Input) || t.Kind != Signal && slices.Contains(codingAgents, r.Origin.Program) {
		return t.Tool
	}
	return Tool{Name: r.Tool}
}

func (t shapedTool) fits(in Input) bool {
	for name, value := range in {
		if nested, known := t.nested[name]; !known || !nested && (value.Kind() == '[' || value.Kind() == '{') {
			return false
		}
	}
	return len(t.needs) == 0 || slices.ContainsFunc(t.needs, func(name string) bool { return in[name].Kind() == '"' })
}

// Fold lower-cases ASCII only: Unicode's rules would let a look-alike such as
// the Kelvin sign spell a safe tool's name.
func Fold(name string) string {
	return strings.Map(func(c rune) rune {
		if 'A' <= c && c <= 'Z' {
			return c + 'a' - 'A'
		}
		return c
	}, name)
}
