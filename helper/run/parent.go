package run

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"

	"github.com/statamcp/statamcp/audit"
	"github.com/statamcp/statamcp/audit/process"
)

// ChannelVariable names, in a launched Stata and all it starts, the folder
// through which the ado reaches the helper that launched it. The name is escaped
// to ASCII, since Stata for Windows may read its environment in a code page.
const ChannelVariable = "STATAMCP_CHANNEL"

func channelSetting(dir string) string {
	quoted := strconv.QuoteToASCII(filepath.ToSlash(dir))
	return ChannelVariable + "=" + quoted[1:len(quoted)-1]
}

// Channel is the channel of the launched Stata that started this process, or "".
func Channel() string {
	dir, _ := strconv.Unquote(`"` + os.Getenv(ChannelVariable) + `"`)
	return filepath.FromSlash(dir)
}

// parentName is the file in a channel that describes the run under way.
const parentName = "parent.json"

// Parent is the run that a call is made from. A child goes in the parent's
// ledger and keeps its policy, so an agent gains nothing by nesting.
type Parent struct {
	Root, CodeRoot string
	RunID          audit.RunID
	Policy         audit.Policy
	Cover          *Cover
	Terminal       *bool
}

// Origin says where a call comes from.
type Origin struct {
	// Channel is that of the launched Stata that the call is made in, if any.
	Channel string
	// Marker is the calling ado's own Owner.Marker, if it has one.
	Marker string
}

// Parent finds the innermost run around the call, or nil. Outside a launched
// Stata it looks in the projects at roots.
func (o Origin) Parent(roots ...string) *Parent {
	var outer *Parent
	var statas []string
	if o.Channel != "" {
		if data, err := os.ReadFile(filepath.Join(o.Channel, parentName)); err == nil && json.Unmarshal(data, &outer) == nil {
			roots, statas = []string{outer.Root}, []string{o.Channel}
		}
	}
	if outer == nil {
		for _, ancestor := range process.Ancestors() {
			statas = append(statas, ancestor.ID.String())
		}
	}
	for _, root := range roots {
		for _, h := range handlesOf(audit.Open(root), statas...) {
			if o.insideOf(h.Owner) {
				return &Parent{Root: root, CodeRoot: h.Plan.Job.CodeRoot, RunID: h.Start.RunID, Policy: h.Start.Policy, Cover: h.Plan.Cover, Terminal: h.Start.Terminal}
			}
		}
	}
	return outer
}

// insideOf tells a run under way from one whose ado gave up on it. Stata reuses
// the names of tempfiles, so a marker equal to ours is left from an earlier call.
func (o Origin) insideOf(owner Owner) bool {
	if owner.Marker == "" {
		return true
	}
	_, err := os.Stat(owner.Marker)
	return err == nil && owner.Marker != o.Marker
}

// Adopt makes a call a child of p. A nil p changes nothing.
func (p *Parent) Adopt(folder *audit.Folder, start *audit.Start, job *Job) {
	if p == nil {
		return
	}
	*folder, start.ParentRunID, job.CodeRoot = audit.Open(p.Root), p.RunID, p.CodeRoot
	if start.Terminal == nil {
		start.Terminal = p.Terminal // what a script starts is no person's
	}
	if p.Policy == audit.PolicyAgent {
		start.Policy = audit.PolicyAgent
	}
}

// Setting is that of a child in the parent's own Stata. p may be nil.
func (p *Parent) Setting() Setting {
	if p == nil {
		return Setting{}
	}
	return Setting{Cover: p.Cover}
}
