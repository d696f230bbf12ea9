package mcpproxy

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	// anySize lifts the SDK's limit on a message, so that whatever works without the proxy works through it.
	anySize = -1
	// exitGrace is how long a server has to exit after its input closes, and again after SIGTERM.
	exitGrace = 5 * time.Second
)

// Lines carries one message on each line. A line that is no message goes to log, where the SDK would end the session.
func Lines(in io.Reader, out io.WriteCloser, log io.Writer) mcp.Transport {
	messages, found := io.Pipe()
	go func() {
		for lines := bufio.NewReader(in); ; {
			line, err := lines.ReadBytes('\n')
			line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff")))
			if isMessage(line) {
				_, _ = found.Write(append(line, '\n'))
			} else if len(line) > 0 {
				fmt.Fprintf(log, "elfbot: skipped a line that is not MCP: %.200q\n", line)
			}
			if err != nil {
				found.Close()
				return
			}
		}
	}()
	return &mcp.IOTransport{Reader: messages, Writer: out, MaxLineLength: anySize}
}

func isMessage(line []byte) bool {
	batch := []jsontext.Value{line}
	// Repeated names and bad text are for the reader of the message to refuse, with an answer.
	lenient := json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if !batch[0].IsValid(lenient) {
		return false
	}
	if line[0] == '[' {
		batch = nil
		_ = json.Unmarshal(line, &batch, lenient)
	}
	return len(batch) > 0 && !slices.ContainsFunc(batch, func(message jsontext.Value) bool {
		_, err := jsonrpc.DecodeMessage(message)
		return err != nil
	})
}

// command is a server that the proxy starts.
type command []string

func (args command) Connect(ctx context.Context) (mcp.Connection, error) {
	life, terminate := context.WithCancel(context.WithoutCancel(ctx))
	cmd := exec.CommandContext(life, args[0], args[1:]...)
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = exitGrace
	// The server is what is being guarded, so it gets none of elfbot's tokens.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "ELFBOT_") })
	output, stdout := io.Pipe()
	cmd.Stdout, cmd.Stderr = stdout, os.Stderr
	stdin, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		terminate()
		return nil, err
	}
	server := &process{WriteCloser: stdin, terminate: terminate, exited: make(chan error, 1)}
	go func() {
		server.exited <- cmd.Wait()
		stdout.Close()
	}()
	return Lines(output, server, os.Stderr).Connect(ctx)
}

// process is a running server's input. Closing it ends the server.
type process struct {
	io.WriteCloser
	terminate context.CancelFunc
	exited    chan error
}

func (p *process) Close() error {
	_ = p.WriteCloser.Close() // it is closed already if the server has exited
	defer time.AfterFunc(exitGrace, p.terminate).Stop()
	return <-p.exited
}
