package server

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"
)

const canMeasureMemory = true

// confine gives the job a process group of its own: a signal to the server's
// group must drain it, and a kill must reach its credential plugins too.
func confine(command *exec.Cmd) {
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
}

// offerToOOMKiller makes the kernel pick the job before the server, where the
// system allows it.
func offerToOOMKiller(pid int) {
	_ = os.WriteFile(fmt.Sprintf("/proc/%d/oom_score_adj", pid), []byte("1000"), 0)
}

// memoryInUse gives a process's resident bytes, without those of the program
// file, which all jobs share. It is 0 once the process is gone.
func memoryInUse(pid int) int64 {
	statm, err := os.ReadFile(fmt.Sprintf("/proc/%d/statm", pid))
	if err != nil {
		return 0
	}
	var size, resident, shared int64
	if _, err := fmt.Sscan(string(statm), &size, &resident, &shared); err != nil {
		return 0
	}
	return (resident - shared) * int64(os.Getpagesize())
}
