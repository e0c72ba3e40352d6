package filestate

import (
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"
)

// MaxEntries bounds the files and folders that one walk looks at.
const MaxEntries = 500_000

// CopyMarker is a file that marks a folder as a copy of the project's code.
// A walk that starts above such a folder leaves it out.
const CopyMarker = ".statamcp-copy"

// Listing holds the names below a root, without hidden and dependency folders.
// Links to folders are not followed, so they cannot loop.
type Listing struct {
	Folders []Folder
	// Cut reports that the walk met MaxEntries, or did not take place.
	Cut bool
}

// Folder is one folder of a Listing. Path has forward slashes and is "." for the root.
type Folder struct {
	Path       string
	Files      []string
	Folders    []string
	Unreadable bool
}

// Walk lists root, level by level.
func Walk(root string) Listing {
	var listing Listing
	var entries atomic.Int64
	for level := []Folder{{Path: "."}}; len(level) > 0 && !listing.Cut; {
		Each(len(level), func(i int) { level[i].read(root, &entries) })
		listing.Folders = append(listing.Folders, level...)
		listing.Cut = entries.Load() > MaxEntries
		var next []Folder
		for _, folder := range level {
			for _, name := range folder.Folders {
				next = append(next, Folder{Path: path.Join(folder.Path, name)})
			}
		}
		level = next
	}
	return listing
}

func (f *Folder) read(root string, entries *atomic.Int64) {
	dir, err := os.Open(filepath.Join(root, f.Path))
	if err != nil {
		f.Unreadable = true
		return
	}
	defer dir.Close()
	for entries.Load() <= MaxEntries {
		batch, err := dir.ReadDir(1024)
		entries.Add(int64(len(batch)))
		for _, entry := range batch {
			switch name := entry.Name(); {
			case name == CopyMarker && f.Path != ".":
				f.Files, f.Folders = nil, nil
				return
			case name[0] == '.':
			case entry.Type()&fs.ModeDir == 0:
				f.Files = append(f.Files, name)
			case !isDependency(name):
				f.Folders = append(f.Folders, name)
			}
		}
		if err != nil {
			f.Unreadable = err != io.EOF //nolint:errorlint // ReadDir does not wrap it
			return
		}
	}
}

func isDependency(folder string) bool {
	switch folder {
	case "node_modules", "site-packages", "__pycache__", "venv", "renv", "packrat", "__MACOSX":
		return true
	}
	return false
}

// Each calls work for every index below n, on all processors.
func Each(n int, work func(i int)) {
	var next atomic.Int64
	worker := func() {
		for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
			work(i)
		}
	}
	var group sync.WaitGroup
	for range min(n, runtime.GOMAXPROCS(0), 16) - 1 {
		group.Go(worker)
	}
	worker()
	group.Wait()
}
