package courier

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/security/forge"
)

// fetch connects the caller to the remote's upload-pack, which can only read.
func (x *exchange) fetch(ctx context.Context) error {
	r, err := x.settings.find(x.Remote, x.URL)
	if err != nil {
		return err
	}
	if err := x.askAbout(ctx, r, forge.GitFetch, call.Act{Command: forge.Quote([]string{"git", "fetch", r.name})}); err != nil {
		return err
	}
	if r.SSH {
		return x.fetchOverSSH(ctx, r)
	}
	if err := x.fetchOverHTTP(ctx, r); !errors.Is(err, errOldProtocol) {
		return err
	}
	// Such a server cannot be relayed. So the courier fetches all that it has, and serves that.
	m, err := x.openMirror(ctx, r, "whole")
	if err == nil {
		err = m.copyAll(ctx)
	}
	if err != nil {
		return err
	}
	return x.connect(m.with("GIT_PROTOCOL=version=2").command(ctx, "git", "upload-pack", m.path))
}

// sshCommand is the user's ssh, as a line for the shell, told to ask nothing.
func (s settings) sshCommand() string {
	command := cmp.Or(os.Getenv("GIT_SSH_COMMAND"), s.get("core.sshcommand"), forge.Quote([]string{cmp.Or(os.Getenv("GIT_SSH"), "ssh")}))
	return command + " -o BatchMode=yes -o ConnectTimeout=30 -o ServerAliveInterval=30"
}

func (x *exchange) fetchOverSSH(ctx context.Context, r remote) error {
	args := []string{"-c", x.settings.sshCommand() + ` "$@"`, "ssh", "-o", "SendEnv=GIT_PROTOCOL"}
	if r.Port != "" {
		args = append(args, "-p", r.Port)
	}
	host := r.Host
	if r.User != "" {
		host = r.User + "@" + host
	}
	// Forges expect the path in quotes, however plain it is.
	path := forge.Quote([]string{r.Path})
	if path == r.Path {
		path = "'" + path + "'"
	}
	return x.connect(x.project.with("GIT_PROTOCOL=version=2").command(ctx, "/bin/sh", append(args, host, "git-upload-pack "+path)...))
}

// connect runs a program on the caller's input and output.
func (x *exchange) connect(cmd *exec.Cmd, done func()) error {
	defer done()
	said := &capped{most: maxOutput}
	cmd.Stdout, cmd.Stderr = x.Out, said
	if err := feed(cmd, x.In); err != nil {
		return explain(err, said.String())
	}
	return nil
}

// feed runs a program on an input that may stay open after the program has ended.
func feed(cmd *exec.Cmd, in io.Reader) error {
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	go func() {
		defer stdin.Close()
		_, _ = io.Copy(stdin, in)
	}()
	return finished(cmd.Wait())
}

var errOldProtocol = errors.New("the server lacks version 2 of git's protocol")

// fetchOverHTTP relays the caller's requests through git's own HTTP client.
func (x *exchange) fetchOverHTTP(ctx context.Context, r remote) error {
	m, err := x.openMirror(ctx, r, "trees")
	if err != nil {
		return err
	}
	cmd, done := m.command(ctx, "git", "remote-http", "origin", r.url)
	said := &capped{most: maxOutput}
	cmd.Stderr = said
	to, inErr := cmd.StdinPipe()
	from, outErr := cmd.StdoutPipe()
	if err := cmp.Or(inErr, outErr, cmd.Start()); err != nil {
		done()
		return err
	}
	err = x.relayRequests(to, bufio.NewReader(from))
	done()
	_ = cmd.Wait()
	if err != nil && !errors.Is(err, errOldProtocol) {
		return explain(err, said.String())
	}
	return err
}

func (x *exchange) relayRequests(to io.Writer, from *bufio.Reader) error {
	if _, err := io.WriteString(to, "stateless-connect git-upload-pack\n"); err != nil {
		return err
	}
	// After any answer but an empty line, the client would take the caller's bytes for its own commands, push among them.
	if answer, err := from.ReadString('\n'); err != nil {
		return err
	} else if answer != "\n" {
		return errOldProtocol
	}
	if _, err := relay(x.Out, from, flush); err != nil {
		return err
	}
	if _, err := io.WriteString(x.Out, flush); err != nil {
		return err
	}
	for {
		count, err := relay(to, x.In, flush)
		if count == 0 && (err == nil || errors.Is(err, io.EOF)) {
			return nil
		}
		if err == nil {
			_, err = io.WriteString(to, flush)
		}
		if err == nil {
			_, err = relay(x.Out, from, responseEnd)
		}
		if err != nil {
			return err
		}
	}
}
