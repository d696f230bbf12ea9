package courier

import "golang.org/x/sys/unix"

// describeProcess returns a running process's name and parent.
func describeProcess(pid int) (name string, parent int, found bool) {
	const zombie = 5
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil || info.Proc.P_stat == zombie {
		return "", 0, false
	}
	return unix.ByteSliceToString(info.Proc.P_comm[:]), int(info.Eproc.Ppid), true
}
