// Package forge is a strict stand-in for a forge such as GitHub: real git over HTTPS and ssh, and the part of the API
// that gh needs for a pull request. It refuses whoever has no credential, and fails the test at any request that it does not know.
package forge

import (
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/elfbot/elfbot/testkit/testenv"
)

// Token is the user's credential, for git and for the API.
const Token = "made-up-secret-of-the-forge"

// Own is the project's repository, and Other is one more that the user can write to.
const (
	Own   = "acme/app"
	Other = "acme/other"
)

// Forge is one running stand-in.
type Forge struct {
	// OldProtocol makes git's server over HTTPS answer as one that lacks version 2 of the protocol.
	OldProtocol atomic.Bool

	t    testing.TB
	dir  string
	web  *httptest.Server
	ssh  *sshServer
	mu   sync.Mutex
	log  []string
	pull []*pull
}

// New starts a forge whose repositories each hold one commit on main, and gives a home the user's logins to it.
func New(t testing.TB, home string) *Forge {
	t.Helper()
	for _, program := range []string{"git", "gh", "ssh"} {
		if _, err := exec.LookPath(program); err != nil {
			testenv.Missing(t, program)
		}
	}
	dir, err := os.MkdirTemp("", "forge") // short enough for a socket's path
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	f := &Forge{t: t, dir: dir}
	for _, repo := range []string{Own, Other} {
		f.run("", "git", "init", "-q", "--bare", "-b", "main", f.Path(repo))
		f.run("commit refs/heads/main\ncommitter Colleague <colleague@example.com> 1700000000 +0000\ndata 5\nStart\nM 644 inline notes.txt\ndata 6\nhello\n\n",
			"git", "-C", f.Path(repo), "fast-import", "--quiet")
	}
	f.write(filepath.Join(dir, "gitconfig"), "[uploadpack]\nallowFilter = true\n[receive]\nadvertisePushOptions = true\nfsckObjects = true\n")
	f.web = httptest.NewTLSServer(http.HandlerFunc(f.serveGit))
	t.Cleanup(f.web.Close)
	socket, err := net.Listen("unix", filepath.Join(dir, "api"))
	if err != nil {
		t.Fatal(err)
	}
	api := &http.Server{Handler: f.api()}
	go func() { _ = api.Serve(socket) }()
	t.Cleanup(func() { _ = api.Close() })
	f.ssh = f.startSSH(home)

	f.write(filepath.Join(dir, "ca.pem"), string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: f.web.Certificate().Raw})))
	f.write(filepath.Join(home, ".git-credentials"), strings.Replace(f.web.URL, "://", "://dev:"+Token+"@", 1)+"\n")
	f.write(filepath.Join(home, ".gitconfig"), fmt.Sprintf("[user]\nname = Dev\nemail = dev@example.com\n[credential]\nhelper = store\n"+
		"[http]\nsslCAInfo = %s/ca.pem\n[core]\nsshCommand = ssh -F %s/.ssh/config\n", dir, home))
	f.write(filepath.Join(home, ".config", "gh", "config.yml"), "version: \"1\"\nhttp_unix_socket: "+socket.Addr().String()+"\n")
	f.write(filepath.Join(home, ".config", "gh", "hosts.yml"),
		fmt.Sprintf("127.0.0.1:\n  user: dev\n  oauth_token: %s\n  users:\n    dev:\n      oauth_token: %[1]s\n", Token))
	return f
}

// Path is where a repository lies.
func (f *Forge) Path(repo string) string { return filepath.Join(f.dir, repo+".git") }

// URL is a repository's address over HTTPS.
func (f *Forge) URL(repo string) string { return f.web.URL + "/" + repo + ".git" }

// Git runs git in the project's repository on the forge, and returns what it prints.
func (f *Forge) Git(args ...string) string {
	f.t.Helper()
	return f.run("", "git", append([]string{"-C", f.Path(Own)}, args...)...)
}

// Commit adds a colleague's commit of one file to a branch, which starts from main if it is new.
func (f *Forge) Commit(branch, file string) {
	f.t.Helper()
	from := "refs/heads/main"
	if f.Git("branch", "--list", branch) != "" {
		from = "refs/heads/" + branch
	}
	f.run(fmt.Sprintf("commit refs/heads/%s\ncommitter Colleague <colleague@example.com> now\ndata <<END\nAdd %s\nEND\nfrom %s^0\nM 644 inline %[2]s\ndata 2\nx\n\n",
		branch, file, from), "git", "-C", f.Path(Own), "fast-import", "--quiet", "--date-format=now")
}

// Requests lists all that the forge has been asked, each as a method and a path.
func (f *Forge) Requests() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.log)
}

func (f *Forge) record(request string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.log = append(f.log, request)
}

func (f *Forge) env() []string {
	return []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + filepath.Join(f.dir, "gitconfig")}
}

func (f *Forge) run(stdin, program string, args ...string) string {
	f.t.Helper()
	cmd := exec.Command(program, args...)
	cmd.Env, cmd.Stdin = f.env(), strings.NewReader(stdin)
	out, err := cmd.CombinedOutput()
	if err != nil {
		f.t.Errorf("on the forge, %q: %v: %s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

func (f *Forge) write(path, text string) {
	f.t.Helper()
	_ = os.MkdirAll(filepath.Dir(path), 0o700) // if not, the write fails
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		f.t.Fatal(err)
	}
}

func (f *Forge) serveGit(w http.ResponseWriter, r *http.Request) {
	f.record(r.Method + " " + r.URL.RequestURI())
	if _, password, _ := r.BasicAuth(); password != Token {
		w.Header().Set("WWW-Authenticate", `Basic realm="forge"`)
		http.Error(w, "sign in", http.StatusUnauthorized)
		return
	}
	if f.OldProtocol.Load() {
		r.Header.Del("Git-Protocol")
	}
	r.TransferEncoding = nil // the CGI package refuses a chunked body, which git would read to its end
	git, _ := exec.LookPath("git")
	backend := cgi.Handler{Path: git, Args: []string{"http-backend"}, Env: append(f.env(), "GIT_PROJECT_ROOT="+f.dir, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=dev")}
	backend.ServeHTTP(w, r)
}
