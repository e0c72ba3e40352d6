package filestate

import (
	"io/fs"
	"syscall"

	"golang.org/x/sys/windows"
)

const placeholder = windows.FILE_ATTRIBUTE_OFFLINE | windows.FILE_ATTRIBUTE_RECALL_ON_OPEN |
	windows.FILE_ATTRIBUTE_RECALL_ON_DATA_ACCESS

func addSystemState(state *State, info fs.FileInfo) {
	state.Changed = state.Modified
	state.OnlineOnly = info.Sys().(*syscall.Win32FileAttributeData).FileAttributes&placeholder != 0
	// Every file under OneDrive is a reparse point, which Go calls irregular.
	state.Regular = info.Mode().Type()&^fs.ModeIrregular == 0
}
