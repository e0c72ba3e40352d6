// Package process identifies processes, so that a run with no outcome can be
// told from one that is still going.
package process

import (
	"fmt"
	"os"
	"slices"
	"strings"
)

// ID names one process of one host. Start tells it from a later process with
// the same number; its unit is the system's own.
type ID struct {
	PID   int   `json:"pid"`
	Start int64 `json:"start"`
}

func (id ID) String() string { return fmt.Sprintf("%d-%d", id.PID, id.Start) }

// Info describes a living process.
type Info struct {
	ID     ID
	Parent int
	Name   string
}

// Self identifies this process.
func Self() ID {
	info, _ := Lookup(os.Getpid())
	return info.ID
}

// Alive reports whether the process still runs on this host.
func (id ID) Alive() bool {
	info, ok := Lookup(id.PID)
	return ok && info.ID == id
}

// Executable returns the path of the process's program, or "".
func (id ID) Executable() string { return executable(id.PID) }

// Ancestors lists the processes above this one, nearest first.
func Ancestors() []Info {
	var chain []Info
	child, ok := Lookup(os.Getpid())
	for ok && len(chain) < 64 {
		var parent Info
		parent, ok = Lookup(child.Parent)
		if ok = ok && couldBeParent(parent, child); ok {
			chain = append(chain, parent)
		}
		child = parent
	}
	return chain
}

// Caller returns the nearest ancestor that is not a shell: the program that
// asked a shell to start this one. It is zero if that program has died.
func Caller() ID {
	shells := []string{"sh", "bash", "dash", "zsh", "ksh", "csh", "tcsh", "fish", "cmd.exe"}
	for _, ancestor := range Ancestors() {
		if adopted(ancestor) {
			break
		}
		if !slices.Contains(shells, strings.ToLower(ancestor.Name)) {
			return ancestor.ID
		}
	}
	return ID{}
}
