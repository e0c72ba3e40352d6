package verify_test

import (
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/statamcp/statamcp/audit"
	"github.com/statamcp/statamcp/audit/audittest"
	"github.com/statamcp/statamcp/audit/process"
	"github.com/statamcp/statamcp/audit/query"
	"github.com/statamcp/statamcp/audit/verify"
)

const events = "audit/stata_do.jsonl"

// files is evidence in memory, which is cheap to damage.
type files map[string]string

func sample(t *testing.T) files {
	e := audittest.New(t, "p")
	maps.Copy(e.Code, files{"a.do": "display 2\n", "b.do": "display 3\n", "c.do": "display 4\n"})
	e.Add(audittest.Run{Log: "first log\n", Graph: "<svg/>"})
	e.Code["b.do"] = "display 5\n"
	parent, end := e.Begin(audittest.Run{Client: "editor", Rule: "warned", Log: "second log\n"})
	e.Add(audittest.Run{Parent: parent, File: "a.do", Status: audit.Failed})
	end()
	e.Add(audittest.Run{Status: audit.Blocked, Rule: "refused"})
	e.Add(audittest.Run{Tool: "help"})
	f := files{}
	err := fs.WalkDir(e.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			f[name] = e.Read(e.Path(name))
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func (f files) with(name, content string) files {
	changed := maps.Clone(f)
	if changed[name] = content; content == "" {
		delete(changed, name)
	}
	return changed
}

func (f files) fs() fs.FS {
	m := fstest.MapFS{}
	for name, content := range f {
		m[name] = &fstest.MapFile{Data: []byte(content)}
	}
	return m
}

// unchained is the evidence as a writer without a chain leaves it, so that
// the other rules are tested alone.
func (f files) unchained() files {
	plain, chain := files{}, regexp.MustCompile(`,"prev_sha256":"\w+"`)
	for name, content := range f {
		plain[name] = chain.ReplaceAllString(content, "")
	}
	return plain
}

func check(t *testing.T, evidence fs.FS, options verify.Options) verify.Result {
	t.Helper()
	result, err := verify.Check(evidence, options)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func rules(r verify.Result) string {
	var names []string
	for _, f := range r.Findings {
		names = append(names, f.Rule)
	}
	slices.Sort(names)
	return strings.Join(slices.Compact(names), " ")
}

func sealOf(t *testing.T, f files) *verify.Seal {
	seal, err := verify.MakeSeal(f.fs())
	if err != nil {
		t.Fatal(err)
	}
	return &seal
}

func TestUndamagedEvidenceHasNoFindings(t *testing.T) {
	f := sample(t)
	for _, name := range []string{"open/x/handle.json", "cache/listing", "debug/traces.jsonl", events + ".lock", "audit/.DS_Store",
		"audit/._stata_do.jsonl", "snapshot/objects/.staging-ABC", "snapshot/objects/desktop.ini"} {
		f[name] = "not evidence"
	}
	r := check(t, f.fs(), verify.Options{Strict: true, Seal: sealOf(t, f)})
	if !r.OK || len(r.Findings) > 0 || r.Runs != 5 || r.Records != 15 || r.Files != 10 {
		t.Errorf("%+v", r)
	}
}

func TestEveryDamageIsCaught(t *testing.T) {
	f := sample(t)
	seal, plain := sealOf(t, f), f.unchained()
	random := rand.New(rand.NewPCG(1, 2))
	flip := func(text string) string {
		b := []byte(text)
		b[random.IntN(len(b))] ^= 1 << random.IntN(8)
		return string(b)
	}
	caught := func(what, name, content string, seal *verify.Seal) {
		t.Helper()
		r := check(t, f.with(name, content).fs(), verify.Options{Seal: seal})
		if r.OK || !slices.ContainsFunc(r.Findings, func(found verify.Finding) bool { return found.File == name && found.Severity == verify.Error }) {
			t.Errorf("%s in %s: %+v", what, name, r)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(f)) {
		if path.Ext(name) != ".jsonl" {
			caught("a flipped bit", name, flip(f[name]), nil)
			caught("a cut tail", name, f[name][:len(f[name])-1], nil)
			caught("removal", name, "", nil)
			continue
		}
		caught("removal", name, "", seal)
		lines := slices.Collect(strings.Lines(f[name]))
		for i, line := range lines {
			replaced := func(n int, with string) string {
				return strings.Join(lines[:i], "") + with + strings.Join(lines[i+n:], "")
			}
			var sealIfLast *verify.Seal
			if i == len(lines)-1 {
				sealIfLast = seal
			} else {
				caught(fmt.Sprint("swapped line ", i+1), name, replaced(2, lines[i+1]+line), nil)
			}
			for range 25 {
				caught(fmt.Sprint("a flipped bit in line ", i+1), name, replaced(1, flip(line)), sealIfLast)
			}
			caught(fmt.Sprint("removed line ", i+1), name, replaced(1, ""), sealIfLast)
			caught(fmt.Sprint("doubled line ", i+1), name, replaced(1, line+line), nil)
			caught(fmt.Sprint("a cut at line ", i+1), name, replaced(len(lines)-i, ""), seal)
			caught(fmt.Sprint("a cut in line ", i+1), name, replaced(len(lines)-i, line[:len(line)/2]), seal)
		}
		caught("a rewrite", name, plain[name], seal)
		caught("new line ends", name, strings.ReplaceAll(f[name], "\n", "\r\n"), nil)
	}
}

func TestEachRule(t *testing.T) {
	const metadata, security = audit.MetadataLedger, audit.SecurityLedger
	f := sample(t).unchained()
	for _, c := range []struct{ file, pattern, replacement, want string }{
		{events, `\n$`, "", ""},
		{events, `"input":`, `"new_field":[1],"client":null,"input":`, ""},
		{events, `"schema_version":1`, `"schema_version":2`, "lifecycle unknown_schema"},
		{events, `\n`, "\n\n", "malformed_line"},
		{events, `\n`, "\n[]\n", "malformed_line"},
		{events, `\n$`, "\n{\"schema_version\":1,\"run", "torn_tail"},
		{events, `\n$`, "\n\x00\x00\x00", "torn_tail"},
		{events, `"event":"completed"`, `"event":"failed","event":"completed"`, "malformed_line no_outcome"},
		{events, `"event":"completed"`, `"event":"finished"`, "malformed_line no_outcome"},
		{events, `"return_code":0`, `"return_code":9`, "lifecycle"},
		{events, `"executed":false`, `"executed":true`, "lifecycle"},
		{events, `"tool":"stata_do"`, `"tool":"help"`, "lifecycle"},
		{events, `^(.*\n)(.*\n)`, "$2$1", "lifecycle"},
		{events, `^(.*\n)(.*\n)`, "$1$2$2", "duplicate_record"},
		{events, `^(.*\n)(.*\n)`, "$1", "no_outcome"},
		{events, `^.*\n`, "", "lifecycle"},
		{events, `"snapshot_sha256":"\w+`, `"snapshot_sha256":"` + strings.Repeat("1", 64), "broken_link"},
		{events, `"parent_run_id":"2`, `"parent_run_id":"1`, "outside_run"},
		{events, `,"security_event_ids":\[.*?\]`, "", "broken_link"},
		{events, `\.log","text_log_sha256":"\w+"`, `.txt"`, "absent_log"},
		{metadata, `^.*\n`, "", "no_snapshot"},
		{metadata, `^.*\n`, "$0$0", "duplicate_record"},
		{metadata, `"size_bytes":10`, `"size_bytes":11`, "wrong_size"},
		{metadata, `"sha256_prefix":"`, `"sha256_prefix":"x`, "broken_link"},
		{security, `^.*\n`, "", "broken_link"},
		{security, `"blocked"`, `"warning"`, "broken_link"},
		{security, `"warning","executed":true`, `"blocked","executed":false`, "broken_link"},
		{events + ".torn", `^`, "{\"sch\n", "torn_set_aside"},
		{"snapshot/objects/" + strings.Repeat("1", 64) + ".do", `^`, "no run names this", "changed_object"},
	} {
		pattern := regexp.MustCompile(c.pattern)
		at := pattern.FindStringSubmatchIndex(f[c.file])
		if at == nil {
			t.Fatalf("%s has no %s", c.file, c.pattern)
		}
		edited := f[c.file][:at[0]] + string(pattern.ExpandString(nil, c.replacement, f[c.file], at)) + f[c.file][at[1]:]
		r := check(t, f.with(c.file, edited).fs(), verify.Options{})
		if got := strings.TrimSpace(strings.Replace(rules(r)+" ", "unchained ", "", 1)); got != c.want {
			t.Errorf("%s -> %q: rules %q, want %q\n%+v", c.pattern, c.replacement, got, c.want, r.Findings)
		}
	}
}

func TestNoOutcomeFailsOnlyWhenStrict(t *testing.T) {
	e := audittest.New(t, "p")
	e.Begin(audittest.Run{Process: process.Self()})
	id, _ := e.Begin(audittest.Run{})
	e.Flush()
	r := check(t, e.FS(), verify.Options{Root: e.Root})
	if !r.OK || r.Running != 1 || len(r.Findings) != 1 || r.Findings[0].Line != 2 || !strings.Contains(r.Findings[0].Message, "open/"+id.String()) {
		t.Errorf("%+v", r)
	}
	if r := check(t, e.FS(), verify.Options{Root: e.Root + "-moved", Strict: true}); r.OK || rules(r) != "moved no_outcome" {
		t.Errorf("%+v", r)
	}
}

func TestRunWithSlurmNeedsNoInvestigation(t *testing.T) {
	e := audittest.New(t, "p")
	id, _ := e.Begin(audittest.Run{})
	e.Flush()
	e.Write(e.Path(audit.OpenRunDir, id.String(), audit.SlurmJobFile), "{}")
	if r := check(t, e.FS(), verify.Options{Strict: true}); !r.OK || r.Running != 1 || rules(r) != "with_slurm" {
		t.Errorf("%+v", r)
	}
	if run, err := query.Find(e.Folder, "last"); err != nil || run.State != query.Running || run.Outcome() != "sent to Slurm" {
		t.Errorf("%+v, %v", run, err)
	}
}

func TestConflictedCopy(t *testing.T) {
	const copied = "audit/stata_do (Ana's conflicted copy 2026-03-02).jsonl"
	f := sample(t)
	lines := slices.Collect(strings.Lines(f[events]))
	split := f.with(copied, f[events]).with(events, strings.Join(lines[:3], ""))
	if r := check(t, split.fs(), verify.Options{Strict: true, Seal: sealOf(t, f)}); !r.OK || r.Runs != 5 || r.Records != 15 || rules(r) != "conflicted_copy" {
		t.Errorf("%+v", r)
	}
	disagreeing := f.with(copied, lines[0]+strings.Replace(lines[1], `"duration_ms":1`, `"duration_ms":2`, 1))
	if r := check(t, disagreeing.fs(), verify.Options{}); rules(r) != "conflicted_copy duplicate_record" {
		t.Errorf("%+v", r)
	}
}

// These runs name no process, so only a second look can tell that they ended.
func TestRunThatEndsWhileVerifyReads(t *testing.T) {
	e := audittest.New(t, "p")
	_, end := e.Begin(audittest.Run{Log: "log\n"})
	e.Flush()
	finish := sync.OnceFunc(func() {
		end()
		e.Add(audittest.Run{Rule: "warned"})
	})
	if r := check(t, onOpen{e.FS().(fs.StatFS), finish}, verify.Options{Strict: true}); !r.OK || len(r.Findings) > 0 {
		t.Errorf("%+v", r)
	}
}

type onOpen struct {
	fs.StatFS
	hook func()
}

func (o onOpen) Open(name string) (fs.File, error) {
	if name == events {
		o.hook()
	}
	return o.StatFS.Open(name)
}

func TestSealSurvivesBeingPassedAround(t *testing.T) {
	f := sample(t)
	want := sealOf(t, f)
	want.Made = time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)
	text := want.String()
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))
	for name, kept := range map[string]string{
		"as printed": text, "PowerShell": utf16, "with a BOM": "\uFEFF" + text, "on one line": strings.ReplaceAll(text, "\n", " "),
		"quoted and wrapped": "You wrote:\n> " + strings.NewReplacer("\n", "\n> ", " audit", "\n> audit").Replace(text) + "\nThanks",
		"in a Stata log":     regexp.MustCompile(`(?m)^(.{78})(.)`).ReplaceAllString(text, "$1\n> $2"),
	} {
		if got, err := verify.ReadSeal(strings.NewReader(kept)); err != nil || got.String() != text {
			t.Errorf("%s: %v\n%s", name, err, got)
		}
	}
	for _, broken := range []string{"", "hello", text[:len(text)-8], text[strings.Index(text, "\n")+1:]} {
		if _, err := verify.ReadSeal(strings.NewReader(broken)); err == nil {
			t.Errorf("accepted %q", broken)
		}
	}
}
