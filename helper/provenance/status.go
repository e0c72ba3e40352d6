package provenance

import (
	"fmt"
	"maps"
	"slices"

	"github.com/statamcp/statamcp/audit"
	"github.com/statamcp/statamcp/helper/filestate"
)

// State says whether an output still follows from the project's code and data.
type State string

// Where several apply, the first of these is given.
const (
	StateMissing State = "missing" // the file is gone
	StateStale   State = "stale"   // its code or inputs have changed
	StateEdited  State = "edited"  // something other than a recorded run has changed it
	StateUnsure  State = "unsure"  // nothing known has changed, but not all is known
	StateCurrent State = "current"
)

// Reason is one cause of a State.
type Reason struct {
	Kind string `json:"kind"`
	Path string `json:"path,omitempty"`
}

// The kinds of Reason. The first five make an output stale.
const (
	codeChanged    = "code_changed"
	codeMissing    = "code_missing"
	inputChanged   = "input_changed"
	inputMissing   = "input_missing"
	inputStale     = "input_stale"
	inputUnknown   = "input_unknown"
	inputUnsure    = "input_unsure"
	outputEdited   = "output_edited"
	outputUnknown  = "output_unknown"
	writerUnsure   = "writer_uncertain"
	dataInMemory   = "data_in_memory"
	runNotComplete = "run_not_completed"
)

func (r Reason) makesStale() bool {
	return slices.Contains([]string{codeChanged, codeMissing, inputChanged, inputMissing, inputStale}, r.Kind)
}

func (r Reason) String() string {
	switch r.Kind {
	case codeChanged, inputChanged:
		return r.Path + " has changed"
	case codeMissing, inputMissing:
		return r.Path + " is gone"
	case inputStale:
		return r.Path + " is stale"
	case inputUnknown:
		return fmt.Sprintf("it reads %s, which cannot be checked", r.Path)
	case inputUnsure:
		return r.Path + " may be stale"
	case outputEdited:
		return "it was changed after its run"
	case outputUnknown:
		return "it was not hashed"
	case writerUnsure:
		return "another run may have written it"
	case dataInMemory:
		return "its run began with data in memory"
	}
	return "its run did not complete"
}

// Output is the standing of one file that a run wrote.
type Output struct {
	Path    string      `json:"path"`
	State   State       `json:"state"`
	RunID   audit.RunID `json:"run_id"`
	Reasons []Reason    `json:"reasons,omitempty"`
}

// Rerun is a do-file that would bring stale outputs up to date.
type Rerun struct {
	// File is audit.InlineSource for code that came with a call.
	File       string      `json:"file"`
	Arguments  string      `json:"arguments,omitempty"`
	WorkingDir string      `json:"working_dir"`
	RunID      audit.RunID `json:"run_id"`
}

// Status is the standing of every output of a project.
type Status struct {
	// Recorded counts the outputs, and Current those that are up to date.
	Recorded int      `json:"recorded"`
	Current  int      `json:"current"`
	Outputs  []Output `json:"outputs"`
	// RunAgain puts each do-file after those that make its inputs.
	RunAgain []Rerun `json:"run_again"`
}

// WithoutData keeps only what says nothing of the data: the counts and the do-files.
func (s Status) WithoutData() Status {
	told := Status{Recorded: s.Recorded, Current: s.Current, Outputs: []Output{}, RunAgain: []Rerun{}}
	for _, rerun := range s.RunAgain {
		told.RunAgain = append(told.RunAgain, Rerun{File: rerun.File, WorkingDir: rerun.WorkingDir, RunID: rerun.RunID})
	}
	return told
}

// Check compares every recorded output, and its code and inputs, with the project as it is.
// It lists those that are up to date only if asked for all.
func Check(folder audit.Folder, all bool) (Status, error) {
	h, err := openHistory(folder)
	if err != nil {
		return Status{}, err
	}
	defer h.close()
	names := slices.Sorted(maps.Keys(h.index.files))
	present := make([]audit.DataFile, len(names))
	filestate.Each(len(names), func(i int) { present[i], _ = h.hasher().File(names[i]) })
	for i, name := range names {
		h.present[name] = present[i]
	}
	j := newJudge(h)
	status := Status{Outputs: []Output{}, RunAgain: []Rerun{}}
	for _, name := range names {
		run := j.writer(name)
		if run == nil {
			continue
		}
		output := j.output(run, name)
		if status.Recorded++; output.State == StateCurrent {
			status.Current++
		}
		if all || output.State != StateCurrent {
			status.Outputs = append(status.Outputs, output)
		}
	}
	for _, output := range status.Outputs {
		if output.State == StateStale {
			j.plan(h.runs[output.RunID], &status.RunAgain)
		}
	}
	return status, h.err
}

// judge decides the standing of outputs, each once.
type judge struct {
	*history
	outputs map[*audit.DataFile]*Output
	reasons map[*sources][]Reason
	// after gives, for a run, those that must be run again before it.
	after   map[*lineage][]*lineage
	planned map[*lineage]bool
}

func newJudge(h *history) *judge {
	return &judge{h, map[*audit.DataFile]*Output{}, map[*sources][]Reason{}, map[*lineage][]*lineage{}, map[*lineage]bool{}}
}

// writer is lastWriter, without the files that changed during a run by another hand,
// such as a manuscript: the code does not name them, and they have changed again.
func (j *judge) writer(name string) *lineage {
	run := j.lastWriter(name)
	if run == nil || len(run.outputs[name].By) == 0 && !Compare(*run.outputs[name], j.now(name)).Same() {
		return nil
	}
	return run
}

func (j *judge) output(run *lineage, name string) Output {
	file := run.outputs[name]
	if known := j.outputs[file]; known != nil {
		return *known
	}
	// Entered before its reasons are known, so that a cycle of files ends here.
	j.outputs[file] = &Output{State: StateCurrent}
	output := Output{Path: name, RunID: run.event.RunID, State: StateCurrent}
	parts := j.partsOf(run, file)
	for _, part := range parts {
		output.Reasons = append(output.Reasons, j.reasonsOf(part, run)...)
	}
	// Code that reads back what it wrote does not make a file its own input.
	output.Reasons = slices.DeleteFunc(output.Reasons, func(r Reason) bool { return r.Path == name })
	if first := parts[len(parts)-1]; first.memory && first.run.event.Stata != nil && first.run.event.Stata.DataInMemory {
		output.Reasons = append(output.Reasons, Reason{Kind: dataInMemory})
	}
	if run.event.Event != audit.Completed {
		output.Reasons = append(output.Reasons, Reason{Kind: runNotComplete})
	}
	if file.Basis == audit.BasisUncertain {
		output.Reasons = append(output.Reasons, Reason{Kind: writerUnsure})
	}
	likeness := Compare(*file, j.now(name))
	switch likeness {
	case Different:
		output.Reasons = append(output.Reasons, Reason{Kind: outputEdited})
	case Unknown:
		output.Reasons = append(output.Reasons, Reason{Kind: outputUnknown})
	}
	switch {
	case likeness == Missing:
		output.State = StateMissing
	case output.stale():
		output.State = StateStale
	case likeness == Different:
		output.State = StateEdited
	case len(output.Reasons) > 0:
		output.State = StateUnsure
	}
	j.outputs[file] = &output
	return output
}

func (o Output) stale() bool { return slices.ContainsFunc(o.Reasons, Reason.makesStale) }

func (j *judge) reasonsOf(p part, of *lineage) []Reason {
	if known, done := j.reasons[p.sources]; done {
		return known
	}
	var reasons []Reason
	for _, name := range p.run.order {
		if !p.code[name] {
			continue
		}
		switch j.compareCode(name, p.run.code[name]) {
		case Different:
			reasons = append(reasons, Reason{codeChanged, name})
		case Missing:
			reasons = append(reasons, Reason{codeMissing, name})
		}
	}
	for _, data := range p.sortedData() {
		if kind := j.inputReason(p.run, data, of); kind != "" {
			reasons = append(reasons, Reason{kind, data.Path})
		}
	}
	for _, read := range p.run.record.UnresolvedData {
		if reason := (Reason{inputUnknown, read.Pattern}); p.unresolved[read] && !slices.Contains(reasons, reason) {
			reasons = append(reasons, reason)
		}
	}
	j.reasons[p.sources] = reasons
	return reasons
}

func (j *judge) inputReason(run *lineage, data *audit.DataFile, of *lineage) string {
	// A file that the run saved over should now be as the run left it.
	if saved := run.outputs[data.Path]; saved != nil {
		data = saved
	}
	likeness := Compare(*data, j.now(data.Path))
	var made Output
	writer := j.writer(data.Path)
	if writer != nil {
		if made = j.output(writer, data.Path); made.stale() && writer != of {
			j.after[of] = append(j.after[of], writer)
		}
	}
	switch {
	case likeness == Different, likeness == Missing && writer != nil && Compare(*data, *writer.outputs[data.Path]) == Different:
		return inputChanged
	case made.stale():
		return inputStale
	case likeness == Missing && writer == nil:
		return inputMissing
	case likeness == Unknown:
		return inputUnknown
	case made.State == StateUnsure:
		return inputUnsure
	}
	return ""
}

func (j *judge) plan(run *lineage, plan *[]Rerun) {
	if j.planned[run] {
		return
	}
	j.planned[run] = true
	for _, earlier := range j.after[run] {
		j.plan(earlier, plan)
	}
	rerun := Rerun{File: run.record.Entry, Arguments: run.event.Arguments, WorkingDir: run.record.StartDir, RunID: run.event.RunID}
	if !slices.ContainsFunc(*plan, func(r Rerun) bool {
		return r.File != audit.InlineSource && r.File == rerun.File && r.Arguments == rerun.Arguments && r.WorkingDir == rerun.WorkingDir
	}) {
		*plan = append(*plan, rerun)
	}
}
