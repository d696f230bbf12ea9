//go:build !linux

package testenv

import "os/exec"

func dieWithParent(*exec.Cmd) {}

func unprivileged(*exec.Cmd) error { return nil }
