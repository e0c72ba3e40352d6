package stata

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/statamcp/statamcp/ado"
)

const (
	licensedFile = "stata-licensed.json"
	probeTimeout = 30 * time.Second
)

// probeScript needs the local dir, since a profile may have changed directory.
const probeScript ado.Script = "tempname out\n" +
	"file open `out' using `\"`macval(dir)'/version.txt\"', write text\n" +
	"file write `out' \"`c(stata_version)'\" _n\n" +
	"file close `out'\n" +
	"exit, clear STATA\n"

// Probe starts Stata on a trivial do-file and returns the version it reports, or
// why it did not run.
func Probe(ctx context.Context, inst Installation) (version string, err error) {
	dir, err := os.MkdirTemp("", "statamcp-probe-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	wrapper := filepath.Join(dir, "probe.do")
	if err := os.WriteFile(wrapper, probeScript.With(map[string]string{"dir": filepath.ToSlash(dir)}), 0o600); err != nil {
		return "", err
	}
	process, err := Start(inst, Launch{Dir: dir, Wrapper: wrapper})
	if err != nil {
		return "", err
	}
	defer process.Stop()
	select {
	case <-process.Done():
	case <-ctx.Done():
		return "", ctx.Err()
	case <-time.After(probeTimeout):
		return "", fmt.Errorf("%s did not run a do-file within %v; open it by hand and answer any dialog about its licence or an update", inst, probeTimeout)
	}
	if reply, _ := os.ReadFile(filepath.Join(dir, "version.txt")); len(reply) > 0 {
		return strings.TrimSpace(string(reply)), nil
	}
	text := process.Output()
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == ".log" {
			log, _ := os.ReadFile(filepath.Join(dir, entry.Name()))
			text += "\n" + string(log)
		}
	}
	if err := Diagnose(text); err != nil {
		return "", err
	}
	return "", fmt.Errorf("%s ended without running a do-file; check that it opens by hand and that profile.do has no error", inst)
}

// licensed caches the outcome of probing, for as long as Among stays the same.
type licensed struct {
	Executable string   `json:"executable"`
	Among      []string `json:"among"`
}

// probing makes concurrent calls share one round of probes.
var probing sync.Mutex

// firstLicensed returns the first candidate that runs. If none does, it returns
// the first, whose launch then names the failure.
func firstLicensed(candidates []Installation) Installation {
	if len(candidates) == 1 {
		return candidates[0]
	}
	probing.Lock()
	defer probing.Unlock()
	var among []string
	for _, inst := range candidates {
		entry := inst.Executable
		if licence, err := os.Stat(filepath.Join(inst.Dir, "stata.lic")); err == nil {
			entry += " " + licence.ModTime().UTC().Format(time.RFC3339)
		}
		among = append(among, entry)
	}
	known := load[licensed](licensedFile)
	if i := slices.IndexFunc(candidates, func(inst Installation) bool { return inst.Executable == known.Executable }); i >= 0 && slices.Equal(known.Among, among) {
		return candidates[i]
	}
	for _, inst := range candidates {
		if _, err := Probe(context.Background(), inst); err == nil {
			_ = save(licensedFile, licensed{inst.Executable, among}) // without it, the next call probes again
			return inst
		}
	}
	return candidates[0]
}
