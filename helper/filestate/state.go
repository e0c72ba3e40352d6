// Package filestate lists folders and tells whether files have changed,
// without opening the files.
package filestate

import (
	"io/fs"
	"os"
)

// State is what the filesystem says of a file. Times are nanoseconds since 1970.
type State struct {
	Size     int64 `json:"size"`
	Modified int64 `json:"modified"`
	// Changed cannot be set by a program. Windows has no such time and repeats Modified.
	Changed int64 `json:"changed"`
	Regular bool  `json:"regular"`
	// OnlineOnly marks a cloud placeholder, which reading would download.
	OnlineOnly bool `json:"online_only,omitempty"`
}

// Of returns the state of the file that path leads to.
func Of(path string) (State, error) {
	info, err := os.Stat(path)
	if err != nil {
		return State{}, err
	}
	return FromInfo(info), nil
}

// FromInfo returns the state that info describes.
func FromInfo(info fs.FileInfo) State {
	state := State{Size: info.Size(), Modified: info.ModTime().UnixNano(), Regular: info.Mode().IsRegular()}
	addSystemState(&state, info)
	return state
}
