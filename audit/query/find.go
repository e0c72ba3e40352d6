package query

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/statamcp/statamcp/audit"
	"github.com/statamcp/statamcp/audit/ledger"
)

// Last names the newest top-level do-file run.
const Last = "last"

// RefError reports a reference that names no run, or several.
type RefError struct {
	Ref     string
	Matches []audit.RunID // some of the runs that it could mean
	Root    string
}

func (e *RefError) Error() string {
	switch {
	case len(e.Matches) > 0:
		return fmt.Sprintf("%q is part of several run ids, such as %s and %s: give more of the id", e.Ref, e.Matches[0], e.Matches[1])
	case e.Ref == Last:
		return fmt.Sprintf("no do-file run is recorded in %s: start one with `statamcp do FILE`", e.Root)
	}
	return fmt.Sprintf("no run in %s has %.60q in its id: `statamcp history` lists the runs", e.Root, e.Ref)
}

// Find returns the run that ref names: a full id, a unique part of one, or Last.
// A bad reference gives a *RefError.
func Find(folder audit.Folder, ref string) (Run, error) {
	if ref = strings.TrimSpace(ref); strings.EqualFold(ref, Last) {
		for run, err := range Newest(folder, audit.ToolDo) {
			if err != nil || run.TopLevel() {
				return run, err
			}
		}
		return Run{}, &RefError{Ref: Last, Root: folder.Root}
	}
	files, err := open(folder, nil)
	if err != nil {
		return Run{}, err
	}
	defer closeAll(files)
	part := strings.NewReplacer("t", "T", "z", "Z").Replace(strings.ToLower(ref))
	var run Run
	var matches []audit.RunID
	for _, f := range files {
		if part == "" || !f.HoldsEvents() && len(matches) == 0 {
			break
		}
		err := f.search(0, f.Size, part, func(rec record) bool {
			if f.HoldsEvents() && !slices.Contains(matches, rec.run) {
				matches = append(matches, rec.run)
			}
			if rec.run == matches[0] {
				run.add(rec)
			}
			return len(matches) == 1
		})
		if err != nil {
			return Run{}, err
		}
		if len(matches) > 1 {
			return Run{}, &RefError{Ref: ref, Matches: matches, Root: folder.Root}
		}
	}
	if run.ID().IsZero() {
		return Run{}, &RefError{Ref: ref, Root: folder.Root}
	}
	return run, run.settle(folder, files)
}

// Children returns the runs that were started inside parent, oldest first.
func Children(folder audit.Folder, parent Run) ([]Run, error) {
	var children []Run
	for run, err := range Newest(folder, audit.ToolDo) {
		if err != nil {
			return nil, err
		}
		if run.ID() == parent.ID() {
			break
		}
		if run.Start.ParentRunID == parent.ID() {
			children = append(children, run)
		}
	}
	slices.Reverse(children)
	return children, nil
}

// search visits the records between two offsets whose run id contains part.
func (f file) search(from, to int64, part string, visit func(record) bool) error {
	needle := []byte(part)
	for line, err := range ledger.Forward(io.NewSectionReader(f, from, to-from)) {
		if err != nil {
			return errors.Join(fmt.Errorf("read %s", f.Path), err)
		}
		if !bytes.Contains(line.Text, needle) {
			continue
		}
		if rec, ok := identify(f.Ledger, line.Text); ok && strings.Contains(rec.run.String(), part) && !visit(rec) {
			break
		}
	}
	return nil
}

// settle works out what the records imply, once all are joined.
func (r *Run) settle(folder audit.Folder, files []file) error {
	running := r.End == nil && Alive(r.Start)
	if r.End == nil && !running {
		// The run may have ended, and its process with it, since the ledgers were opened.
		for _, f := range files {
			err := f.search(f.Size, math.MaxInt64, r.ID().String(), func(rec record) bool { r.add(rec); return true })
			if err != nil {
				return err
			}
		}
	}
	switch {
	case r.End != nil:
		r.State = r.End.Event
	case running:
		r.State = Running
	default:
		r.State = NoOutcome
	}
	slices.SortFunc(r.Security, func(a, b audit.Security) int {
		return cmp.Or(cmp.Compare(len(a.ID), len(b.ID)), cmp.Compare(a.ID, b.ID))
	})
	r.name(folder)
	return nil
}
