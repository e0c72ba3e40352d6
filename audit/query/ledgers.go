package query

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/statamcp/statamcp/audit"
)

// The names of the ledgers that belong to no tool.
const (
	SecurityName = "security"
	MetadataName = "metadata"
)

// Ledger is one JSONL file of the evidence.
type Ledger struct {
	Path string // below the evidence folder, with forward slashes
	Name string // a tool, SecurityName or MetadataName
	Copy bool   // a sync client made it, when two machines changed the original
}

// HoldsEvents reports whether the ledger is a tool's.
func (l Ledger) HoldsEvents() bool { return l.Name != SecurityName && l.Name != MetadataName }

// Ledgers lists the ledgers in an evidence folder, originals before copies.
func Ledgers(evidence fs.FS) ([]Ledger, error) {
	var originals, copies []Ledger
	for _, dir := range []string{audit.LedgerDir, path.Dir(audit.MetadataLedger)} {
		entries, err := fs.ReadDir(evidence, dir)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		for _, entry := range entries {
			stem, isLedger := strings.CutSuffix(entry.Name(), ".jsonl")
			name := originalName(stem)
			if !isLedger || entry.IsDir() || name == "" || (dir == audit.LedgerDir) == (name == MetadataName) {
				continue
			}
			if l := (Ledger{Path: path.Join(dir, entry.Name()), Name: name, Copy: name != stem}); l.Copy {
				copies = append(copies, l)
			} else {
				originals = append(originals, l)
			}
		}
	}
	return append(originals, copies...), nil
}

// originalName drops what sync clients add: " (Ana's conflicted copy 2026-05-01)",
// "-LAPTOP", ".sync-conflict-...", "_conflict-...", " 2".
func originalName(stem string) string {
	stem, _, _ = strings.Cut(stem, "_conflict-")
	if end := strings.IndexAny(stem, " -.(（"); end >= 0 {
		return stem[:end]
	}
	return stem
}

// file is an open ledger, of which the first size bytes are read.
type file struct {
	Ledger
	*os.File
	size int64
}

// open opens the ledgers of the tools named, or of all, and the two shared ones.
// Tools come first, so whatever an event refers to is within the sizes taken.
func open(folder audit.Folder, tools []string) (files []file, err error) {
	ledgers, err := Ledgers(os.DirFS(folder.Path()))
	if err != nil {
		return nil, err
	}
	for _, events := range []bool{true, false} {
		for _, l := range ledgers {
			if l.HoldsEvents() != events || events && len(tools) > 0 && !slices.Contains(tools, l.Name) {
				continue
			}
			f, err := openFile(folder, l)
			if err != nil {
				closeAll(files)
				return nil, err
			}
			files = append(files, f)
		}
	}
	return files, nil
}

func openFile(folder audit.Folder, l Ledger) (file, error) {
	f, err := os.Open(folder.Path(l.Path))
	if err != nil {
		return file{}, err
	}
	info, err := f.Stat()
	if err != nil {
		f.Close()
		return file{}, err
	}
	return file{l, f, info.Size()}, nil
}

func closeAll(files []file) {
	for _, f := range files {
		f.Close()
	}
}

type kind int

const (
	kindStart kind = iota
	kindEnd
	kindMetadata
	kindSecurity
)

// record is a line whose run and kind are known, and which is not yet decoded.
type record struct {
	run    audit.RunID
	kind   kind
	ledger Ledger
	text   []byte
}

// ownPrefix is how our events and metadata begin.
const ownPrefix = `{"schema_version":1,"run_id":"`

// identify reads just enough of a line to place it. The record shares its bytes.
func identify(l Ledger, text []byte) (rec record, ok bool) {
	rec = record{ledger: l, text: text, kind: kindEnd}
	rest, own := bytes.CutPrefix(text, []byte(ownPrefix))
	id, rest, _ := bytes.Cut(rest, []byte(`"`))
	started := bytes.HasPrefix(rest, []byte(`,"event":"started"`))
	own = own && (l.Name == MetadataName || bytes.HasPrefix(rest, []byte(`,"event":"`))) && bytes.HasSuffix(text, []byte(`"}`))
	if !own || rec.run.UnmarshalText(id) != nil {
		var head struct {
			RunID audit.RunID  `json:"run_id"`
			Event audit.Status `json:"event"`
		}
		if json.Unmarshal(text, &head) != nil || head.RunID.IsZero() {
			return rec, false
		}
		rec.run, started = head.RunID, head.Event == audit.Started
	}
	switch {
	case l.Name == MetadataName:
		rec.kind = kindMetadata
	case l.Name == SecurityName:
		rec.kind = kindSecurity
	case started:
		rec.kind = kindStart
	}
	return rec, true
}

// RunOf returns the run that a line of the ledger belongs to.
func (l Ledger) RunOf(line []byte) (audit.RunID, bool) {
	rec, ok := identify(l, line)
	return rec.run, ok
}
