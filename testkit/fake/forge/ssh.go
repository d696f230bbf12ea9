package forge

import (
	"bytes"
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"os/exec"
	"path/filepath"
	"regexp"

	"golang.org/x/crypto/ssh"
)

type sshServer struct {
	address string
	userKey ed25519.PrivateKey
	keyFile string
}

// SSHURL is a repository's address over ssh. The user's key for it is ~/.ssh/id_ed25519.
func (f *Forge) SSHURL(repo string) string { return "ssh://git@" + f.ssh.address + "/" + repo + ".git" }

// LockKey puts a passphrase on the user's ssh key.
func (f *Forge) LockKey() {
	block, _ := ssh.MarshalPrivateKeyWithPassphrase(f.ssh.userKey, "", []byte("a passphrase"))
	f.write(f.ssh.keyFile, string(pem.EncodeToMemory(block)))
}

func (f *Forge) startSSH(home string) *sshServer {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		f.t.Fatal(err)
	}
	f.t.Cleanup(func() { _ = listener.Close() })
	dir := filepath.Join(home, ".ssh")
	s := &sshServer{address: listener.Addr().String(), keyFile: filepath.Join(dir, "id_ed25519")}
	// None of these can fail for an Ed25519 key.
	_, hostKey, _ := ed25519.GenerateKey(nil)
	_, s.userKey, _ = ed25519.GenerateKey(nil)
	host, _ := ssh.NewSignerFromKey(hostKey)
	user, _ := ssh.NewSignerFromKey(s.userKey)
	private, _ := ssh.MarshalPrivateKey(s.userKey, "")
	f.write(s.keyFile, string(pem.EncodeToMemory(private)))
	f.write(s.keyFile+".pub", string(ssh.MarshalAuthorizedKey(user.PublicKey())))
	f.write(filepath.Join(dir, "known_hosts"), fmt.Sprintf("[127.0.0.1]:%d %s", listener.Addr().(*net.TCPAddr).Port, ssh.MarshalAuthorizedKey(host.PublicKey())))
	f.write(filepath.Join(dir, "config"), fmt.Sprintf("IdentityFile %s\nIdentitiesOnly yes\nIdentityAgent none\nUserKnownHostsFile %s/known_hosts\n", s.keyFile, dir))

	config := &ssh.ServerConfig{PublicKeyCallback: func(c ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
		if c.User() != "git" || !bytes.Equal(key.Marshal(), user.PublicKey().Marshal()) {
			return nil, errors.New("unknown key")
		}
		return nil, nil
	}}
	config.AddHostKey(host)
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go f.serveSSH(conn, config)
		}
	}()
	return s
}

var gitCommand = regexp.MustCompile(`^git-(upload-pack|receive-pack) '/?(acme/\w+)\.git'$`)

func (f *Forge) serveSSH(conn net.Conn, config *ssh.ServerConfig) {
	defer conn.Close()
	_, channels, global, err := ssh.NewServerConn(conn, config)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(global)
	for offered := range channels {
		channel, requests, err := offered.Accept()
		if err != nil {
			return
		}
		env := f.env()
		for request := range requests {
			var variable struct{ Name, Value string }
			var command struct{ Text string }
			switch {
			case request.Type == "env" && ssh.Unmarshal(request.Payload, &variable) == nil && variable.Name == "GIT_PROTOCOL":
				env = append(env, variable.Name+"="+variable.Value)
			case request.Type == "exec" && ssh.Unmarshal(request.Payload, &command) == nil:
				_ = request.Reply(true, nil)
				_, _ = channel.SendRequest("exit-status", false, ssh.Marshal(struct{ Status uint32 }{f.runOverSSH(channel, command.Text, env)}))
				_ = channel.Close()
			default:
				_ = request.Reply(false, nil)
			}
		}
	}
}

func (f *Forge) runOverSSH(channel ssh.Channel, command string, env []string) (status uint32) {
	f.record("ssh " + command)
	m := gitCommand.FindStringSubmatch(command)
	if m == nil {
		f.t.Errorf("the forge was sent the command %q", command)
		return 1
	}
	cmd := exec.Command("git", m[1], f.Path(m[2]))
	cmd.Env, cmd.Stdout, cmd.Stderr = env, channel, channel.Stderr()
	stdin, _ := cmd.StdinPipe()
	go func() {
		_, _ = io.Copy(stdin, channel)
		_ = stdin.Close()
	}()
	if cmd.Run() != nil {
		return 1
	}
	return 0
}
