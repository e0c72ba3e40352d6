package filestate

import (
	"io/fs"
	"syscall"

	"golang.org/x/sys/unix"
)

func addSystemState(state *State, info fs.FileInfo) {
	stat := info.Sys().(*syscall.Stat_t)
	state.Changed = stat.Ctimespec.Nano()
	state.OnlineOnly = stat.Flags&unix.SF_DATALESS != 0
}
