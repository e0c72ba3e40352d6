package filestate

import (
	"io/fs"
	"syscall"
)

func addSystemState(state *State, info fs.FileInfo) {
	state.Changed = info.Sys().(*syscall.Stat_t).Ctim.Nano()
}
