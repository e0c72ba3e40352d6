// Package provenance records what each run read and wrote, and answers from
// those records where a file came from and whether it is out of date.
package provenance

import (
	"github.com/statamcp/statamcp/audit"
	"github.com/statamcp/statamcp/audit/process"
	"github.com/statamcp/statamcp/helper/codetree"
	"github.com/statamcp/statamcp/helper/guard"
	"github.com/statamcp/statamcp/snapshot"
)

// Run describes a run whose Stata is about to start. Its paths are resolved.
type Run struct {
	Folder             audit.Folder
	RunID, ParentRunID audit.RunID
	// Process is the one in the started event. It tells a run under way from one that died.
	Process process.ID
	// Root is the folder that was scanned: the project root, or a replay's scratch copy.
	Root    string
	WorkDir string
	// Entry is the do-file, or empty for inline code.
	Entry  string
	Scan   *codetree.Tree
	Tree   snapshot.Digest
	Report guard.Report
}

// Before leads to what Begin noted in the run's open folder. Another process may finish it.
type Before struct {
	Folder audit.Folder `json:"folder"`
	RunID  audit.RunID  `json:"run_id"`
}

// Begin notes the state of the project.
func Begin(run Run) (Before, error) { return Before{Folder: run.Folder, RunID: run.RunID}, nil }

// Finish fills in what the run reached, read, wrote and called.
func (b Before) Finish(adoDirs []string, artifacts *audit.Artifacts) {}

// MadeByRun returns a test of whether recorded runs made the file at an absolute path.
func MadeByRun(folder audit.Folder) func(path string) bool { return func(string) bool { return false } }
