package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/elfbot/elfbot/agents/sandbox/insidegit"
	"github.com/elfbot/elfbot/agents/sandbox/tools"
)

// insideArgument starts the command lines that the sandbox's own scripts run. They bypass the parser, since the rest is another program's.
const insideArgument = "inside"

// runInside does a job inside an agent's sandbox, and returns the status to end with.
func runInside(job string, args []string) int {
	var err error
	switch {
	case job == "caches":
		err = tools.Show(args)
	case job == "port":
		err = tryPort()
	case len(args) > 0 && job == "pnpm-as":
		return tools.Pnpm(args[1:], func(variables ...string) int { return startProgram(args[0], args[1:], variables...) })
	case len(args) > 0 && (job == "git" || job == "pnpm"):
		var program string
		if program, err = behind(args[0]); err != nil {
			break
		}
		if job == "git" {
			return insidegit.Run(program, args[1:], startProgram)
		}
		return runInside("pnpm-as", append([]string{program}, args[1:]...))
	default:
		err = errors.New("only the sandbox's own scripts run this")
	}
	if err != nil {
		fmt.Fprintf(os.Stderr, "elfbot: %v\n", err)
		return 1
	}
	return 0
}

// behind finds the program that a stub of the sandbox's stands in front of. With one agent inside another, there may be several stubs.
func behind(stub string) (string, error) {
	name, ending := filepath.Base(stub), filepath.Join("hooks", "elfbot", filepath.Base(filepath.Dir(stub)))
	dirs := filepath.SplitList(os.Getenv("PATH"))
	// What lies before the stub may be another wrapper, which has just called it.
	for _, dir := range slices.Concat(dirs[slices.Index(dirs, filepath.Dir(stub))+1:], dirs) {
		if program, err := exec.LookPath(filepath.Join(dir, name)); err == nil && filepath.IsAbs(dir) && !strings.HasSuffix(dir, ending) {
			return program, nil
		}
	}
	return "", fmt.Errorf("%s is not installed", name)
}

// startProgram runs a program in this one's place, but stays to tidy up after it.
func startProgram(program string, args []string, variables ...string) int {
	cmd := exec.Command(program, args...) //nolint:noctx // signals end it
	cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = append(os.Environ(), variables...), os.Stdin, os.Stdout, os.Stderr
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	defer close(signals)
	defer signal.Stop(signals)
	if err := cmd.Start(); err != nil {
		fmt.Fprintf(os.Stderr, "elfbot: %v\n", err)
		return 126
	}
	go func() {
		for s := range signals {
			_ = cmd.Process.Signal(s)
		}
	}()
	_ = cmd.Wait()
	if status, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal())
	}
	return cmd.ProcessState.ExitCode()
}

// tryPort opens a local port and connects to it, as a test would.
func tryPort() error {
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer listener.Close()
	connection, err := new(net.Dialer).DialContext(context.Background(), "tcp", listener.Addr().String())
	if err != nil {
		return err
	}
	return connection.Close()
}
