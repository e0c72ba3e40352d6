// Package project finds a project's root and tells what lies inside it.
package project

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"github.com/statamcp/statamcp/audit"
)

// RootVariable names the root in the environment, as MCP-for-Stata does.
const RootVariable = "STATA_MCP__CWD"

// Search holds what is known when a root is looked for.
type Search struct {
	Given      string // from --root
	WorkingDir string
	File       string // the do-file, resolved; empty for a server or a query
}

// Root returns the resolved project root.
func Root(s Search) (string, error) {
	if given := cmp.Or(s.Given, os.Getenv(RootVariable)); given != "" {
		root := Locate(s.WorkingDir, given)
		if info, err := os.Stat(root); err != nil || !info.IsDir() {
			return "", fmt.Errorf("the project root %s is not a folder: correct --root or %s", given, RootVariable)
		}
		return root, nil
	}
	workingDir := Resolve(s.WorkingDir)
	start := workingDir
	if s.File != "" {
		start = filepath.Dir(s.File)
	}
	for _, marker := range []string{audit.DirName, ".git"} {
		if root, found := nearest(start, marker); found {
			return root, nil
		}
	}
	if Within(workingDir, start) && !TooWide(workingDir) {
		return workingDir, nil
	}
	// A mistyped folder must not be created just to record the mistake.
	if _, err := os.Stat(start); err != nil {
		return workingDir, nil
	}
	return start, nil
}

func nearest(start, marker string) (string, bool) {
	for dir := start; dir == start || !TooWide(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, marker)); err == nil {
			return dir, true
		}
		if dir == filepath.Dir(dir) {
			break
		}
	}
	return "", false
}

// TooWide reports whether dir is a filesystem root, the home folder or above
// it. Such a folder is no project: an agent confined to it is not confined.
func TooWide(dir string) bool {
	home, err := os.UserHomeDir()
	return dir == filepath.Dir(dir) || err == nil && Within(dir, Resolve(home))
}
