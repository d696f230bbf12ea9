// Package inside is the sandbox's end of the courier: the programs that stand in for git's transport, gh and the signers.
// They hold no credential, and the courier trusts nothing that they send.
package inside

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/elfbot/elfbot/agents/courier/wire"
)

// Run runs one of the stand-ins on this process's streams, and returns its exit status.
func Run(ctx context.Context, name string, args []string) int {
	var status int
	err := errors.New("only the courier's own scripts run this")
	switch {
	case name == "remote" && len(args) == 2:
		status, err = remoteHelper(ctx, args[0], args[1])
	case name == "gh" && len(args) >= 2:
		status, err = gh(ctx, args[0], args[1], args[2:])
	case name == "lfs" && len(args) >= 2:
		status, err = lfs(ctx, args[0], args[1], args[2:])
	case name == string(wire.SignSSH) && len(args) >= 1:
		status, err = signWithSSH(ctx, args[0], args[1:])
	case name == string(wire.SignGPG) && len(args) >= 1:
		status, err = signWithGPG(ctx, args[0], args[1:])
	}
	if err != nil {
		fmt.Fprintf(os.Stderr, "elfbot: %v\n", err)
		return 1
	}
	return status
}

// send has one conversation with this session's courier.
func send(ctx context.Context, request wire.Request, in io.Reader, out io.Writer) (int, error) {
	request.Call = os.Getenv(wire.CallVariable)
	marks := strings.Split(os.Getenv(wire.MarksVariable), "\n")
	return wire.Call(ctx, os.Getenv(wire.DoorVariable), marks, request, wire.Streams{In: in, Out: out, Err: os.Stderr})
}

// runHere runs a program inside the sandbox, on this process's output.
func runHere(ctx context.Context, in io.Reader, program string, args ...string) (int, error) {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = in, os.Stdout, os.Stderr
	err := cmd.Run()
	if exit, ran := errors.AsType[*exec.ExitError](err); ran {
		return max(1, exit.ExitCode()), nil
	}
	return 0, err
}

// git returns what a git command prints; empty if it fails.
func git(ctx context.Context, args ...string) string {
	out, err := exec.CommandContext(ctx, "git", args...).Output()
	if err != nil {
		return ""
	}
	return strings.TrimSpace(string(out))
}

// remoteHelper is git-remote-elfbot. It joins git to the courier as ssh would join it to a forge.
func remoteHelper(ctx context.Context, remote, url string) (int, error) {
	in := bufio.NewReader(os.Stdin)
	for {
		line, _ := in.ReadString('\n')
		request := wire.Request{Op: wire.Fetch, Remote: remote, URL: url}
		switch line = strings.TrimSpace(line); line {
		case "":
			return 0, nil
		case "capabilities":
			fmt.Print("connect\n\n")
			continue
		case "connect git-upload-pack":
		case "connect git-receive-pack":
			request.Op = wire.Push
		default:
			return 0, fmt.Errorf("the courier does not carry %.60q", line)
		}
		return send(ctx, request, in, &connection{})
	}
}

// A connection tells git that it is made only when the first data comes. So after a refusal git adds no guess about access rights.
type connection struct{ made bool }

func (c *connection) Write(data []byte) (int, error) {
	if !c.made {
		c.made = true
		fmt.Println()
	}
	return os.Stdout.Write(data)
}

// signWithSSH stands in for ssh-keygen. What the courier will not sign, and all else, goes to the real program.
func signWithSSH(ctx context.Context, program string, args []string) (int, error) {
	if len(args) < 3 || args[0] != "-Y" || args[1] != "sign" {
		return runHere(ctx, os.Stdin, program, args...)
	}
	file := args[len(args)-1]
	text, err := os.ReadFile(file)
	if err != nil {
		return 0, err
	}
	var signature bytes.Buffer
	status, err := send(ctx, wire.Request{Op: wire.SignSSH}, bytes.NewReader(text), &signature)
	switch {
	case status == wire.StatusNotTheUsers:
		return runHere(ctx, os.Stdin, program, args...)
	case status != 0 || err != nil:
		return status, err
	}
	return 0, os.WriteFile(file+".sig", signature.Bytes(), 0o600)
}

// signWithGPG stands in for gpg in the same way.
func signWithGPG(ctx context.Context, program string, args []string) (int, error) {
	if !slices.Contains(args, "-bsau") {
		return runHere(ctx, os.Stdin, program, args...)
	}
	text, err := io.ReadAll(os.Stdin)
	if err != nil {
		return 0, err
	}
	status, err := send(ctx, wire.Request{Op: wire.SignGPG}, bytes.NewReader(text), os.Stdout)
	switch {
	case status == wire.StatusNotTheUsers:
		return runHere(ctx, bytes.NewReader(text), program, args...)
	case status == 0 && err == nil:
		fmt.Fprint(os.Stderr, "\n[GNUPG:] SIG_CREATED \n") // git looks for this line
	}
	return status, err
}

// lfs runs the real git-lfs, and says why a transfer failed.
func lfs(ctx context.Context, program, advice string, args []string) (int, error) {
	status, err := runHere(ctx, os.Stdin, program, args...)
	if status != 0 && len(args) > 0 && slices.Contains(strings.Fields("pre-push push fetch pull clone smudge filter-process lock locks unlock"), args[0]) {
		fmt.Fprintf(os.Stderr, "elfbot: the courier does not carry Git LFS. %s\n", advice)
	}
	return status, err
}
