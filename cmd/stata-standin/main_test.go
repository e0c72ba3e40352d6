package main

import (
	"bufio"
	"bytes"
	"image/png"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"stata-standin": main})
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script",
		Setup: func(env *testscript.Env) error {
			for _, name := range []string{"HOME", "USERPROFILE"} {
				env.Setenv(name, filepath.Join(env.WorkDir, "home"))
			}
			env.Setenv("STATA_STANDIN_OS", "Unix")
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			site := httptest.NewServer(http.FileServer(http.Dir(env.WorkDir)))
			env.Defer(site.Close)
			env.Setenv("SITE", site.URL)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"passes": passes, "pngwidth": pngWidth},
	})
}

// passes runs a do-file of assertions, which must reach its last line.
func passes(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(ts.Exec("stata-standin", "-q", "-b", "do", args[0]))
	if log := ts.ReadFile(args[0] + ".log"); !strings.HasSuffix(strings.ReplaceAll(log, "\r", ""), "\n. \nend of do-file\n") {
		ts.Fatalf("%s.do did not finish:\n%s", args[0], log)
	}
}

func pngWidth(ts *testscript.TestScript, _ bool, args []string) {
	picture, err := png.Decode(strings.NewReader(ts.ReadFile(args[0])))
	ts.Check(err)
	if got := strconv.Itoa(picture.Bounds().Dx()); got != args[1] {
		ts.Fatalf("%s is %s wide, want %s", args[0], got, args[1])
	}
}

func standinIn(t *testing.T, source string, args ...string) *exec.Cmd {
	t.Helper()
	command := exec.CommandContext(t.Context(), "stata-standin", args...)
	command.Dir = t.TempDir()
	command.Env = append(os.Environ(), "STATA_STANDIN_OS=Unix", "HOME="+command.Dir, "GORACE=atexit_sleep_ms=0")
	if err := os.WriteFile(filepath.Join(command.Dir, "main.do"), []byte(source), 0o666); err != nil {
		t.Fatal(err)
	}
	return command
}

func TestInterruptIsBreak(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a process cannot be sent Ctrl-C on its own")
	}
	command := standinIn(t, `program wrapper
	nobreak {
		capture noisily break {
			display "waiting"
			sleep 600000
		}
		display "cleaned up after " _rc
	}
	exit _rc
end
wrapper
display "not reached"
`, "-q", "do", "main.do")
	pipe, err := command.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	screen := bufio.NewReader(pipe)
	for line := ""; line != "waiting\n"; {
		if line, err = screen.ReadString('\n'); err != nil {
			t.Fatal(err)
		}
	}
	if err := command.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	rest, _ := io.ReadAll(screen)
	if err := command.Wait(); err != nil {
		t.Fatal(err)
	}
	if want := "cleaned up after 1\n--Break--\nr(1);\n\nend of do-file\n--Break--\nr(1);\n\n. \n"; string(rest) != want {
		t.Errorf("after the interrupt:\n%s\nwant:\n%s", rest, want)
	}
}

// TestRealLogs retypes passages of logs that real Stata wrote, and expects the same text back.
func TestRealLogs(t *testing.T) {
	corpus := os.Getenv("STATAMCP_CORPUS")
	if corpus == "" {
		t.Skip("STATAMCP_CORPUS is not set")
	}
	for _, passage := range []struct{ log, from, to string }{
		{"stata-ctools_0a2fe_validate_cmerge.log", ". *====", "end of do-file\nr(601);\n"},
		{"stata-ctools_6da6c_test_trace.log", ". set seed 12345", ". set tracedepth 3\n"},
		{"csdid-stata_97a0d_deb.after.log", ". local methods", ". local aggtyps simple group calendar dynamic\n\n"},
		{"csdid-stata_97a0d_deb.after.log", ".     * csdid y", "  3.     }\n\n"},
		{"csdid-stata_97a0d_deb.after.log", ".     foreach m of local methods {\n  2.         estimates use", " 20.     }\n"},
		{"template_ee1a5_stata.log", ". create_data.", "r(199);\n"},
		{"reghdfe_9dbb5_do_create_html_help.log", `. do "do create`, "r(601);\n"},
	} {
		t.Run(passage.log, func(t *testing.T) {
			content, err := os.ReadFile(filepath.Join(corpus, "logs", passage.log))
			if err != nil {
				t.Fatal(err)
			}
			_, want, started := strings.Cut(strings.ReplaceAll(string(content), "\r", ""), passage.from)
			want, _, ended := strings.Cut(want, passage.to)
			if !started || !ended {
				t.Fatal("the log lacks the passage")
			}
			want = passage.from + want + passage.to
			var source string
			for line := range strings.Lines(strings.ReplaceAll(want, "\n> ", "")) {
				if typed, ok := strings.CutPrefix(strings.TrimLeft(line, " 0123456789"), ". "); ok {
					source += typed
				}
			}
			got, err := standinIn(t, source, "-q", "do", "main.do").Output()
			if err != nil || !bytes.Contains(got, []byte(want)) {
				t.Errorf("got (%v):\n%s\nwant within it:\n%s", err, got, want)
			}
		})
	}
}
