package firewall

import (
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/elfbot/elfbot/security/firewall/effect"
	"github.com/elfbot/elfbot/security/firewall/place"
)

// IsStream reports whether a clean path is /dev/null, a standard stream or one
// of their kin, which hold no file's data.
func IsStream(p string) bool {
	if n, ok := strings.CutPrefix(strings.Replace(p, "/proc/self/", "/dev/", 1), "/dev/fd/"); ok {
		return strings.Trim(n, "0123456789") == ""
	}
	name, ok := strings.CutPrefix(p, "/dev/")
	return ok && slices.Contains([]string{"null", "zero", "full", "random", "urandom", "stdin", "stdout", "stderr", "tty"}, name)
}

// publicFacts may be read. Each stands for itself and all below it.
var publicFacts = sync.OnceValue(func() []string {
	return list(`/etc/*release, /etc/*_version, /etc/issue, /etc/timezone, /etc/localtime, /etc/hostname, /etc/shells, /etc/services,
		/etc/protocols, /etc/mime.types, /etc/ssl/certs, /etc/ssl/cert.pem, /etc/pki/tls/certs, /usr/lib/os-release,
		/proc/cpuinfo, /proc/meminfo, /proc/version, /proc/loadavg, /proc/uptime, /proc/stat, /proc/vmstat, /proc/swaps, /proc/filesystems,
		/proc/pressure, /proc/self/status, /proc/self/limits, /proc/self/cgroup, /proc/1/cgroup, /proc/sys/kernel/osrelease,
		/proc/sys/kernel/ostype, /proc/sys/kernel/random/uuid, /proc/sys/fs/inotify, /proc/sys/fs/file-max, /proc/sys/vm, /proc/sys/net/core,
		/sys/fs/cgroup, /sys/devices/system/cpu, /sys/kernel/mm/transparent_hugepage,
		/usr/include, /usr/*/include, /usr/lib/gcc/*/*/include, /usr/share/dict, /usr/share/zoneinfo, /usr/share/doc, /usr/share/man,
		/usr/share/common-licenses, /usr/share/fonts, /program files*/windows kits/*/include`)
})

var programDirs = []string{"/usr/bin", "/usr/sbin", "/sbin", "/usr/lib*", "/usr/local/bin", "/usr/local/sbin", "/usr/local/lib*", "/usr/local/*/bin"}

// harmlessInSystem reports whether an access to a system directory reveals and changes nothing.
func harmlessInSystem(op effect.Op, p located) bool {
	switch {
	case op == effect.Stat || op == effect.Enter:
		return true
	case op.Changes() || !place.Known(p.abs) && strings.Contains(p.abs, ".."):
		return false
	case op == effect.List && (below(p.names, programDirs) || len(p.names) == 1 && strings.HasPrefix(p.names[0], "program files")):
		return true
	}
	ext := path.Ext(p.abs)
	return below(p.names, publicFacts()) || op != effect.Name && (p.names[0] == "usr" || p.drive) && (ext == ".h" || ext == ".hpp")
}

func below(names, dirs []string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool {
		i := 0
		for want := range strings.SplitSeq(dir[1:], "/") {
			if i == len(names) || !place.Match(want, names[i]) {
				return false
			}
			i++
		}
		return true
	})
}

// isTemplate knows .env.example and its kin, which hold names and no values.
func isTemplate(name string) bool {
	name = strings.TrimSuffix(strings.TrimSuffix(name, ".bak"), ".orig")
	for _, word := range []string{"example", "sample", "template", "tmpl", "tpl", "dist", "defaults", "schema"} {
		if strings.HasSuffix(name, "."+word) || strings.HasSuffix(name, "."+word+".json") || strings.HasSuffix(name, "_"+word+".json") {
			return true
		}
	}
	return strings.HasSuffix(name, ".d.ts")
}

var personalFolders = []string{"desktop", "documents", "downloads", "pictures", "photos", "movies", "videos", "music", "dropbox", "onedrive", "google drive"}

// isPersonal takes the part of a path below a home.
func isPersonal(inHome string) bool {
	inHome = strings.ToLower(inHome)
	top, _, _ := strings.Cut(inHome, "/")
	return strings.HasPrefix(top, "onedrive") || strings.HasSuffix(top, "_history") ||
		strings.HasPrefix(inHome, "library/m") || strings.HasPrefix(inHome, "library/cloudstorage") ||
		slices.ContainsFunc(personalFolders, func(name string) bool { return place.Match(top, name) })
}
