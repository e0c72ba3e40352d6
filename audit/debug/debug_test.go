package debug

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/statamcp/statamcp/audit"
	"github.com/statamcp/statamcp/audit/audittest"
)

func TestSlowCallNamesItsLongestStage(t *testing.T) {
	e := audittest.New(t, "p")
	id := e.Add(audittest.Run{})
	trace := Start(e.Folder, id, audit.ToolDo)
	trace.Stage("guard")
	trace.Stage("stata")
	trace.endAt(time.Now().Add(time.Hour), audit.Failed)
	trace.End(audit.Completed)
	traces := e.Read(e.Path(audit.DebugDir, Traces))
	if strings.Count(traces, id.String()) != 1 || !strings.Contains(traces, `"status":"failed"`) || !strings.Contains(traces, "longest stage was stata") {
		t.Error(traces)
	}
	if checkpoints := e.Read(e.Path(audit.DebugDir, Checkpoints)); strings.Count(checkpoints, id.String()) != 3 {
		t.Error(checkpoints)
	}
}

func TestCallThatHangsLeavesItsCheckpoint(t *testing.T) {
	e := audittest.New(t, "p")
	trace := Start(e.Folder, e.Add(audittest.Run{}), audit.ToolDo)
	defer trace.End(audit.Completed)
	trace.Stage("stata")
	for range 3000 {
		if text, _ := os.ReadFile(e.Path(audit.DebugDir, Checkpoints)); strings.Contains(string(text), `"stage":"stata"`) {
			return
		}
		time.Sleep(10 * time.Millisecond)
	}
	t.Error("no checkpoint was written")
}

func TestFullFileIsRotated(t *testing.T) {
	e := audittest.New(t, "p")
	path := e.Path(audit.DebugDir, Traces)
	e.Write(path, strings.Repeat("\n", rotateAt))
	Start(e.Folder, audit.NewRunID(e.Now), "help").End(audit.Completed)
	if len(e.Read(path+".1")) != rotateAt || strings.Count(e.Read(path), "\n") != 1 {
		t.Error("not rotated")
	}
}
