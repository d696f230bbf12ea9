package tools

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// pnpm notes its store in node_modules, and refuses to change one that names another. Outside, that must be the user's.
const (
	pnpmVariable       = "ELFBOT_PNPM_STORE"
	pnpmStore          = "pnpm/store"
	theirStoreVariable = "ELFBOT_PNPM_USER_STORE"
	pnpmState          = "node_modules/.modules.yaml"
)

// Pnpm runs pnpm inside, with the sandbox's store. Run starts it with more variables, and returns its status.
func Pnpm(args []string, run func(variables ...string) int) int {
	own, theirs := os.Getenv(pnpmVariable), os.Getenv(theirStoreVariable)
	variables := []string{"ELFBOT_PNPM_PARENT=" + strconv.Itoa(os.Getpid())} // by which node.cjs knows that it came through here
	for _, prefix := range []string{"npm_config_", "pnpm_config_"} {
		// A hard link to the user's file would let it be changed.
		variables = append(variables, prefix+"store_dir="+own, prefix+"package_import_method=clone-or-copy")
	}
	changing := strings.Fields("install i add remove rm uninstall un update up upgrade prune dedupe rebuild rb link ln unlink fetch import install-test it patch-commit approve-builds")
	if !slices.ContainsFunc(args, func(arg string) bool { return slices.Contains(changing, arg) }) {
		return run(variables...)
	}
	dirs := pnpmProjects(args)
	before := map[string]string{}
	for _, dir := range dirs {
		if before[dir] = setStore(dir, func(string) string { return own }); before[dir] == "" || before[dir] == own {
			before[dir] = theirs
		}
	}
	status := run(variables...)
	for _, dir := range dirs {
		setStore(dir, func(string) string { return before[dir] })
	}
	return status
}

// pnpmProjects lists the folders whose node_modules a command may change: the one that it runs in or names, and those above.
func pnpmProjects(args []string) (dirs []string) {
	dir := "."
	for i, arg := range args {
		if named, ok := strings.CutPrefix(arg, "--dir="); ok {
			dir = named
		} else if (arg == "-C" || arg == "--dir") && i+1 < len(args) {
			dir = args[i+1]
		}
	}
	for dir, _ = filepath.Abs(dir); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		dirs = append(dirs, dir)
	}
	return dirs
}

// RestorePnpm points a project's node_modules back at the user's store, if a command that was killed has left it at the sandbox's.
func (cs Caches) RestorePnpm(workspace string) {
	setStore(workspace, func(now string) string {
		if now != filepath.Join(cs.Dir, pnpmStore) {
			return now
		}
		return cs.theirs(cacheOf(pnpmVariable))
	})
}

// setStore changes the store that a project's node_modules names, without its version, and returns the earlier one.
// It follows no link out of the project, since it also runs outside.
func setStore(dir string, change func(now string) string) (before string) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return ""
	}
	defer root.Close()
	if info, err := root.Lstat(pnpmState); err != nil || !info.Mode().IsRegular() || info.Size() > 16<<20 {
		return ""
	}
	data, _ := root.ReadFile(pnpmState)
	at := regexp.MustCompile(`(?m)^\s*"?storeDir"?: (?:>-\s+)?["']?(/.*)/v\d+["',]*\r?$`).FindSubmatchIndex(data)
	if at == nil {
		return ""
	}
	before = string(data[at[2]:at[3]])
	if after := change(before); after != before {
		const fresh = pnpmState + ".elfbot"
		_ = root.Remove(fresh)
		f, err := root.OpenFile(fresh, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
		if err != nil {
			return before
		}
		if _, err = f.Write(slices.Concat(data[:at[2]], []byte(after), data[at[3]:])); f.Close() == nil && err == nil {
			_ = root.Rename(fresh, pnpmState)
		}
	}
	return before
}
