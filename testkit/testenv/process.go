package testenv

import (
	"os"
	"os/exec"
)

// process is a server that a test started.
type process struct {
	cmd    *exec.Cmd
	exited chan struct{}
}

func spawn(cmd *exec.Cmd, output *Buffer) (*process, error) {
	cmd.Stdout, cmd.Stderr = output, output
	dieWithParent(cmd)
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p := &process{cmd: cmd, exited: make(chan struct{})}
	go func() {
		_ = cmd.Wait()
		close(p.exited)
	}()
	return p, nil
}

func (p *process) running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

func (p *process) end(signal os.Signal) {
	_ = p.cmd.Process.Signal(signal)
	<-p.exited
}
