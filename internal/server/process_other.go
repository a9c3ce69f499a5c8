//go:build !linux

package server

import "os/exec"

const canMeasureMemory = false

func confine(*exec.Cmd) {}

func offerToOOMKiller(int) {}

func memoryInUse(int) int64 { return 0 }
