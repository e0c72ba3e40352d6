package stata

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// ErrNotFound is wrapped by every error of [Locate].
var ErrNotFound = errors.New("no Stata found")

// HowToChoose tells a user the ways to point statamcp at a Stata.
const HowToChoose = "type `statamcp doctor` once inside Stata, or set STATA_CLI to Stata's program or folder"

// Find chooses the Stata to launch: the one that configured names (a program, a
// Mac application or an installation folder), else the one that the ado last ran
// in, else the best one in the usual places. It never chooses the stand-in unless
// configured names it.
//
// Where several would do, Find starts them in turn, once, to learn which has a
// licence: Linux installs every edition whatever the licence.
func Find(configured string) (Installation, error) {
	candidates, err := thisHost().candidates(configured, recall())
	if err != nil {
		return Installation{}, err
	}
	return firstLicensed(candidates), nil
}

// Locate is [Find] for callers that only read Stata's folders: it starts nothing
// and writes nothing. Even with an error, the result knows the user's folders.
func Locate(configured string) (Installation, error) {
	seen := recall()
	candidates, err := thisHost().candidates(configured, seen)
	if err != nil {
		return Installation{Plus: seen.Plus, Personal: seen.Personal}, err
	}
	return candidates[0], nil
}

// candidates returns at least one installation, the preferred one first.
func (h host) candidates(configured string, seen Seen) ([]Installation, error) {
	recorded, isRecorded := h.recorded(seen)
	if configured == "" {
		if isRecorded {
			return []Installation{recorded}, nil
		}
		if found := h.discover(); len(found) > 0 {
			return found, nil
		}
		return nil, fmt.Errorf("%w on PATH or in the usual folders (version %d or later is needed); %s", ErrNotFound, oldestVersion, HowToChoose)
	}
	found := h.named(configured)
	if len(found) == 0 {
		return nil, fmt.Errorf("%w at %s; correct --stata, STATA_CLI or the stata setting to name Stata's program or folder, or remove it to let statamcp search", ErrNotFound, configured)
	}
	for i := range found {
		if isRecorded && found[i].Executable == recorded.Executable {
			recorded.Source = Configured
			return []Installation{recorded}, nil
		}
		found[i].Source = Configured
	}
	return found, nil
}

// named resolves what a user wrote, perhaps with the quotes that Explorer's
// "Copy as path" adds.
func (h host) named(name string) []Installation {
	name = strings.Trim(strings.TrimSpace(name), `"`)
	if filepath.Base(name) == name {
		if path, err := exec.LookPath(name); err == nil {
			name = path
		}
	}
	path, err := filepath.Abs(h.clean(name))
	if err != nil {
		return nil
	}
	if bundle, ok := strings.CutSuffix(filepath.Base(path), ".app"); ok {
		path = filepath.Join(path, "Contents", "MacOS", bundle)
	}
	if h.goos == "windows" && isFile(path+".exe") {
		path += ".exe"
	}
	if isFile(path) {
		return []Installation{h.describe(path)}
	}
	return h.inFolder(path)
}

// recorded finds the batch program of the Stata that the ado reported. That is
// not always the calling process, which may be xstata, a Mac console or Python.
func (h host) recorded(seen Seen) (Installation, bool) {
	if seen.Dir == "" || seen.isStandIn() {
		return Installation{}, false
	}
	var candidates []Installation
	if editionOf(seen.Executable, seen.Version) == "" || !isFile(seen.Executable) {
		candidates = h.inFolder(seen.Dir)
	} else {
		caller := h.describe(seen.Executable)
		candidates = append(h.inFolder(caller.Dir), caller)
	}
	basic := func(edition string) string { return strings.Replace(edition, "IC", "BE", 1) }
	i := slices.IndexFunc(candidates, func(inst Installation) bool { return basic(inst.Edition) == basic(seen.Edition) })
	if i < 0 {
		return Installation{}, false
	}
	return Installation{
		Executable: candidates[i].Executable, Dir: candidates[i].Dir, Version: seen.Version, Edition: seen.Edition,
		Source: Recorded, Plus: seen.Plus, Personal: seen.Personal, Site: seen.Site,
	}, true
}
