package query

import (
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/statamcp/statamcp/audit"
)

// CodeTools are the tools that run code in Stata.
func CodeTools() []string { return []string{audit.ToolDo, "ado_package_install"} }

// Filter chooses runs. A field that is not set accepts every run.
type Filter struct {
	Tools []string
	// Files are spellings of one file: its path in the project, or the end of that.
	Files        []string
	Door         audit.Interface
	Who          Kind
	State        audit.Status
	Since, Until time.Time // Until is the first moment left out
}

// Runs yields the runs that the filter accepts, from the newest.
func (f Filter) Runs(folder audit.Folder) iter.Seq2[Run, error] {
	// Clocks differ between machines, so one older run does not end the search.
	const enoughOlder = 1000
	return func(yield func(Run, error) bool) {
		older := 0
		for run, err := range Newest(folder, f.Tools...) {
			if err == nil && run.Time().Before(f.Since) {
				if older++; older == enoughOlder {
					return
				}
				continue
			}
			if older = 0; (err != nil || f.accepts(run)) && !yield(run, err) {
				return
			}
		}
	}
}

// Take returns the newest limit runs that the filter accepts, and whether there are more.
func (f Filter) Take(folder audit.Folder, limit int) (runs []Run, more bool, err error) {
	return take(f.Runs(folder), limit, func(r Run) Run { return r })
}

// Summaries is Take for a list, which keeps much less of each run.
func (f Filter) Summaries(folder audit.Folder, limit int) (runs []Summary, more bool, err error) {
	return take(f.Runs(folder), limit, Run.Summary)
}

func take[T any](runs iter.Seq2[Run, error], limit int, keep func(Run) T) (kept []T, more bool, err error) {
	kept = []T{}
	for run, err := range runs {
		if err != nil || len(kept) == limit {
			return kept, err == nil, err
		}
		kept = append(kept, keep(run))
	}
	return kept, false, nil
}

func (f Filter) accepts(run Run) bool {
	return (f.Door == "" || f.Door == run.Start.Interface) &&
		(f.Who == "" || f.Who == run.Who().Kind) &&
		(f.State == "" || f.State == run.State) &&
		(f.Until.IsZero() || run.Time().Before(f.Until)) &&
		(len(f.Files) == 0 || slices.ContainsFunc(f.Files, run.isOf))
}

// isOf allows for letter case, backslashes, and the suffix that do supplies.
func (r Run) isOf(file string) bool {
	plain := func(name string) string {
		return "/" + strings.TrimPrefix(strings.TrimSuffix(strings.ToLower(strings.ReplaceAll(name, `\`, "/")), ".do"), "./")
	}
	return strings.HasSuffix(plain(r.File), plain(file))
}
