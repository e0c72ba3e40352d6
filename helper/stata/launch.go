package stata

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const (
	outputLimit = 64 << 10

	// stopGrace bounds the wait for killed processes, which a dead network
	// filesystem can hold for ever.
	stopGrace = 5 * time.Second
)

// Launch says what a new Stata is to run.
type Launch struct {
	Dir     string   // a private folder: Stata starts there and leaves its batch log there
	Wrapper string   // the do-file, absolute or relative to Dir
	Env     []string // NAME=value entries added to this process's environment

	// Windowed starts Windows Stata outside batch mode, so that `shell` works.
	// There is then no batch log, and the wrapper must end with `exit, clear STATA`.
	// Other systems ignore it.
	Windowed bool
}

// Process is a launched Stata. When Stata ends, so do the programs it started.
type Process struct {
	tree    *tree
	done    chan struct{}
	output  boundedText
	crashed atomic.Bool
}

// Start launches Stata quietly, in batch mode. A terminal's Ctrl-C does not reach
// it: the caller decides, and calls [Process.Stop].
func Start(inst Installation, launch Launch) (*Process, error) {
	process, err := start(inst, launch)
	if err != nil {
		return nil, fmt.Errorf("start %s: %w; %s", inst, err, HowToChoose)
	}
	return process, nil
}

func start(inst Installation, launch Launch) (*Process, error) {
	executable, err := exec.LookPath(inst.Executable)
	if err != nil {
		return nil, err
	}
	if !filepath.IsAbs(launch.Wrapper) {
		// Absolute, because the user's profile may change directory first.
		if launch.Wrapper, err = filepath.Abs(filepath.Join(launch.Dir, launch.Wrapper)); err != nil {
			return nil, err
		}
	}
	cmd := exec.Command(executable, arguments(runtime.GOOS, executable, launch)...)
	cmd.Dir = launch.Dir
	cmd.Env = append(cmd.Environ(), launch.Env...)

	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer writer.Close()
	started, err := startTree(cmd, writer)
	if err != nil {
		reader.Close()
		return nil, err
	}
	p := &Process{tree: started, done: make(chan struct{})}
	drained := make(chan struct{})
	go func() {
		defer close(drained)
		_, _ = io.Copy(&p.output, reader)
	}()
	go func() {
		defer close(p.done)
		defer reader.Close()
		p.crashed.Store(started.wait())
		select {
		case <-drained:
		case <-time.After(100 * time.Millisecond): // a daemon that left the tree holds the pipe
		}
	}()
	return p, nil
}

// PID is Stata's process id.
func (p *Process) PID() int { return p.tree.pid }

// Done is closed once Stata has ended.
func (p *Process) Done() <-chan struct{} { return p.done }

// Crashed reports, after Done, whether a signal or a non-zero status ended Stata.
// That says nothing of the do-file: Stata's status is 0 after an error.
func (p *Process) Crashed() bool { return p.crashed.Load() }

// Stop ends Stata and everything it started, and waits for that. It may be called
// at any time, and more than once.
func (p *Process) Stop() {
	p.tree.kill()
	select {
	case <-p.done:
	case <-time.After(stopGrace):
	}
}

// Output is the start of what Stata wrote to stdout and stderr. It may hold the
// serial number: give it to [Diagnose], and do not show or record it.
func (p *Process) Output() string { return p.output.String() }

func arguments(goos, executable string, launch Launch) []string {
	var flags []string
	switch {
	case goos == "windows" && launch.Windowed:
		flags = []string{"/q"}
	case goos == "windows":
		flags = []string{"/e", "/q", "/i"} // /b would end with a dialog
	case goos == "darwin" && strings.HasPrefix(filepath.Base(executable), "Stata"):
		flags = []string{"-e", "-q"} // the windowed program; the console one is in lower case
	default:
		flags = []string{"-b", "-q"}
	}
	return append(flags, "do", fileArgument(goos, launch.Wrapper))
}

// fileArgument protects a path from Stata, which joins its arguments into one
// command and then parses that, macros included.
func fileArgument(goos, path string) string {
	if strings.ContainsAny(path, "$`") {
		if goos == "windows" {
			path = strings.ReplaceAll(path, `\`, "/")
		}
		path = strings.NewReplacer("$", `\$`, "`", "\\`").Replace(path)
	}
	if goos == "windows" || strings.ContainsAny(path, " ,\t") {
		return `"` + path + `"`
	}
	return path
}

// boundedText keeps the first outputLimit bytes written to it.
type boundedText struct {
	mu   sync.Mutex
	text []byte
}

func (b *boundedText) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.text = append(b.text, p[:min(len(p), outputLimit-len(b.text))]...)
	return len(p), nil
}

func (b *boundedText) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return string(b.text)
}
