package firewall

import (
	"slices"
	"strings"
	"sync"

	"github.com/elfbot/elfbot/call"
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
		/etc/hosts, /etc/resolv.conf, /etc/nsswitch.conf, /etc/protocols, /etc/mime.types, /etc/ssl/certs, /etc/ssl/cert.pem, /etc/pki/tls/certs, /usr/lib/os-release,
		/proc/cpuinfo, /proc/meminfo, /proc/version, /proc/loadavg, /proc/uptime, /proc/stat, /proc/vmstat, /proc/swaps, /proc/filesystems,
		/proc/pressure, /proc/self/status, /proc/self/limits, /proc/self/cgroup, /proc/1/cgroup, /proc/sys/kernel/osrelease,
		/proc/sys/kernel/ostype, /proc/sys/kernel/random/uuid, /proc/sys/fs/inotify, /proc/sys/fs/file-max, /proc/sys/vm, /proc/sys/net/core,
		/sys/fs/cgroup, /sys/devices/system/cpu, /sys/kernel/mm/transparent_hugepage,
		/usr/include, /usr/*/include, /usr/lib/gcc/*/*/include, /usr/share/dict, /usr/share/zoneinfo, /usr/share/doc, /usr/share/man,
		/usr/share/common-licenses, /usr/share/fonts, /program files*/windows kits/*/include`)
})

// isInstalled reports whether a path lies among installed programs, libraries and their documents.
// Settings, data and other projects that are kept there do not count.
func isInstalled(p located) bool {
	if p.root != 0 {
		return false
	}
	return below(p.names, []string{"/usr/src/linux*", "/usr/src/python*"}) || below(p.names, []string{"/usr", "/sbin", "/program files*"}) &&
		!below(p.names, []string{"/usr/src", "/usr/etc", "/usr/local/etc", "/usr/local/var", "/usr/home", "/usr/local/pgsql/data", "/program files*/*/*/data"})
}

// harmlessInSystem reports whether an access to a system directory changes nothing, and shows only names, installed code or public facts.
func harmlessInSystem(op effect.Op, p located) bool {
	switch {
	case op == effect.Stat || op == effect.Enter:
		return true
	case op.Changes() || !place.Known(p.abs) && strings.Contains(p.abs, ".."):
		return false
	case op == effect.Name && len(p.names) == 3 && place.Known(p.abs) && !place.Wild(p.abs) && below(p.names, []string{"/usr/bin"}):
		return true // one program is handed to another, as it may be under its name in /bin
	}
	return op == effect.List || below(p.names, publicFacts()) || op == effect.Read && isInstalled(p)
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

// isPublic knows the certificates and public keys among the files that may be private keys.
func isPublic(names []string) bool {
	return slices.ContainsFunc(call.NameWords(names[len(names)-1]), func(word string) bool {
		return slices.Contains([]string{"pub", "public", "pubkey", "cert", "cacert", "ca", "chain", "fullchain", "crt", "csr"}, word)
	}) && !strings.Contains(strings.TrimSuffix(strings.ReplaceAll(names[len(names)-1], "pubkey", ""), ".key"), "key")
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
