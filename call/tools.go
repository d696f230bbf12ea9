package call

import "strings"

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
	ForPerson        // a question or a plan: it does nothing, and only a person can answer it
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

var table = []struct {
	tool    Tool
	aliases string // other agents' names for it
}{
	{Tool{Name: "Bash", Kind: Shell}, "shell run_shell_command"},
	{Tool{Name: "PowerShell", Kind: Shell}, "pwsh"},
	{Tool{Name: "Cmd", Kind: Shell}, ""},
	{Tool{Name: "Read", Kind: ReadFile}, "read_file"},
	{Tool{Name: "ListDir", Kind: ListDir}, "list_directory list_dir ls"},
	{Tool{Name: "Glob", Kind: Search}, ""},
	{Tool{Name: "Grep", Kind: Search}, "grep_search search_file_content"},
	{Tool{Name: "WebFetch", Kind: Fetch}, "web_fetch"},
	{Tool{Name: "WebSearch", Kind: ReadOnly}, "google_web_search web_search"},
	{Tool{Name: "list_skills", Kind: ReadOnly}, ""},
	{Tool{Name: "read_skill", Kind: ReadOnly}, ""},
	{Tool{Name: "Notify", Kind: Signal}, ""},
	{Tool{Name: "SessionsYield", Kind: Signal}, ""},
	{Tool{Name: "SessionsHistory", Kind: Signal}, ""},
	{Tool{Name: "Write", Kind: EditFile}, "write_file"},
	{Tool{Name: "Edit", Kind: EditFile}, "replace multiedit notebookedit"},
	{Tool{Name: "Delete", Kind: DeleteFile}, "delete_file"},
	{Tool{Name: "read_many_files", Kind: Search}, ""},
	{Tool{Name: QuestionTool, Kind: ForPerson}, ""},
	{Tool{Name: PlanTool, Kind: ForPerson}, "ExitPlanMode"},
	{Tool{Name: NoticeTool, Kind: ForPerson}, ""},
	{Tool{Name: "Agent", Kind: OwnBusiness}, "task invoke_agent"},
	{Tool{Name: "Skill", Kind: OwnBusiness}, "activate_skill"},
}

// ownBusiness lists more tools of that kind, which keep their names.
const ownBusiness = `spawn_agent collaborationspawn_agent SendMessage ListAgents TaskStop TaskOutput KillShell TodoWrite
	EnterPlanMode ScheduleWakeup CronList LSP ReadLints ListMcpResourcesTool ReadMcpResourceTool list_mcp_resources read_mcp_resource`

var tools = func() map[string]Tool {
	byName := map[string]Tool{"apply_patch": {Name: "Edit", Kind: EditFile, Patch: true}}
	for _, row := range table {
		for name := range strings.FieldsSeq(row.tool.Name + " " + row.aliases) {
			byName[name], byName[Fold(name)] = row.tool, row.tool
		}
	}
	for name := range strings.FieldsSeq(ownBusiness) {
		byName[Fold(name)] = Tool{Name: name, Kind: OwnBusiness}
	}
	return byName
}()

// LookupTool maps any agent's name for a tool onto ours, ignoring case.
func LookupTool(name string) Tool {
	if t, ok := tools[name]; ok {
		return t
	}
	if t, ok := tools[Fold(name)]; ok {
		return t
	}
	return Tool{Name: name}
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
