package report_test

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/statamcp/statamcp/audit"
	"github.com/statamcp/statamcp/audit/audittest"
	"github.com/statamcp/statamcp/audit/credential"
	"github.com/statamcp/statamcp/audit/report"
	"github.com/statamcp/statamcp/snapshot"
)

const (
	cleaning = `* Build the analysis sample
use "data/raw/survey.dta", clear

keep if inrange(age, 25, 64)
drop if missing(wage, hours)
generate log_wage = ln(wage)
label variable log_wage "Log hourly wage"

save "data/derived/sample.dta", replace
`
	estimates = `use "data/derived/sample.dta", clear

regress log_wage educ exper, robust
estimates store baseline
`
	graph = `<svg xmlns="http://www.w3.org/2000/svg" width="400" height="240"><path d="M30 10V210H390M30 190L380 40" fill="none" stroke="navy"/></svg>`
)

// study is three weeks of a person's and an agent's work.
func study(t *testing.T) *audittest.Evidence {
	e := audittest.New(t, "wage-study")
	e.Code = map[string]string{"main.do": "do code/clean.do\ndo code/estimate.do\n", "code/clean.do": cleaning, "code/estimate.do": estimates}
	random := rand.New(rand.NewPCG(1, 2))
	for range 20 {
		for range random.IntN(9) {
			e.Now = e.Now.Add(time.Duration(random.IntN(90)) * time.Minute)
			e.Add(audittest.Run{File: "code/clean.do", Client: []string{"", "claude-code", "claude-code"}[random.IntN(3)], Took: 3100 * time.Millisecond})
		}
		e.Now = e.Now.Truncate(24 * time.Hour).Add(33 * time.Hour)
	}
	both := []string{"code/clean.do", "code/estimate.do"}
	add := func(r audittest.Run) {
		e.Now = e.Now.Add(7 * time.Minute)
		e.Add(r)
	}
	add(audittest.Run{File: "code/estimate.do", Took: 2400 * time.Millisecond})
	add(audittest.Run{Reached: both, Took: 48 * time.Second})
	add(audittest.Run{Tool: "get_data_info", File: "data/raw/survey.dta", Client: "claude-code"})
	add(audittest.Run{File: "code/clean.do", Client: "claude-code", Status: audit.Blocked, Rule: "overwrite-source-data", Took: 9 * time.Millisecond})
	e.Code["code/estimate.do"] = strings.Replace(estimates, "robust", "vce(cluster county)", 1)
	add(audittest.Run{File: "code/estimate.do", Client: "claude-code", Status: audit.Failed, Took: 1200 * time.Millisecond,
		Error: &audit.Error{Type: "stata_error", Message: "variable county not found; r(111)", File: "code/estimate.do", Line: 3}})
	e.Code["code/estimate.do"] = strings.Replace(estimates, "robust", "vce(cluster state)", 1)
	e.Code["code/clean.do"] = strings.Replace(cleaning, "25, 64)\n", "25, 54)\ndrop if wage > 200\n", 1)
	add(audittest.Run{Client: "claude-code", Reached: both, Took: 51 * time.Second, Graph: graph,
		Log: "FIRST LINE\n" + strings.Repeat("a row of data\n", 5000) + "LAST LINE\n"})
	return e
}

func write(t *testing.T, e *audittest.Evidence, options report.Options) (path, html string) {
	t.Helper()
	var page bytes.Buffer
	options.Limit = report.DefaultLimit
	_, err := report.Write(&page, e.Folder, options)
	must(t, err)
	path = filepath.Join(t.TempDir(), "report.html")
	e.Write(path, page.String())
	return path, page.String()
}

func TestDataAndCredentialsStayOutUnlessAskedFor(t *testing.T) {
	e := study(t)
	if _, html := write(t, e, report.Options{}); strings.Contains(html, "a row of data") || strings.Contains(html, "data:image") {
		t.Error("a log or graph is in the report")
	}
	e.Code["connect.do"] = `global db_password "hunter2"` // not reached, but it shows as a change
	e.Add(audittest.Run{})
	var page bytes.Buffer
	_, err := report.Write(&page, e.Folder, report.Options{Limit: report.DefaultLimit})
	if _, stopped := errors.AsType[*credential.Error](err); !stopped || page.Len() > 0 {
		t.Errorf("%v, with %d bytes written", err, page.Len())
	}
	if _, html := write(t, e, report.Options{AllowCredentials: true}); !strings.Contains(html, "hunter2") {
		t.Error("the allowed code was left out")
	}
}

// screenshot saves the page in the folder that STATAMCP_SCREENSHOTS names, if any.
func (b *browser) screenshot(name string) {
	if dir := os.Getenv("STATAMCP_SCREENSHOTS"); dir != "" {
		image, err := base64.StdEncoding.DecodeString(b.call("Page.captureScreenshot", object{})["data"].(string))
		must(b.t, err)
		must(b.t, os.WriteFile(filepath.Join(dir, name+".png"), image, 0o644))
	}
}

func TestInBrowser(t *testing.T) {
	b := startBrowser(t)
	for name, test := range map[string]func(*testing.T, *browser){"keyboard": keyboard, "text stays text": textStaysText, "damage": damage, "many runs": manyRuns} {
		t.Run(name, func(t *testing.T) {
			b.t, b.problems = t, nil
			if test(t, b); len(b.problems) > 0 {
				t.Errorf("the page had errors or made requests: %v", b.problems)
			}
		})
	}
}

func keyboard(t *testing.T, b *browser) {
	path, _ := write(t, study(t), report.Options{Logs: true})
	b.open(path)
	b.screenshot("report")
	b.shows("#verdict", "Evidence verified")
	b.shows("#detail", "agent (claude-code) over MCP", "+drop if wage > 200", "-regress log_wage educ exper, robust")
	b.press("Enter", "ArrowRight")
	b.shows("#detail", "do code/estimate.do", "code/clean.do")
	b.press("ArrowRight")
	b.shows("#detail", "FIRST LINE", "bytes left out", "LAST LINE")
	b.press("ArrowRight")
	if width := b.eval(`(async (img) => { await img.decode(); return img.naturalWidth })(document.querySelector("#detail img"))`); width != "400" {
		t.Errorf("the graph is %s wide", width)
	}
	b.screenshot("graph")
	b.press("Escape", "ArrowDown")
	b.shows("#detail", "failed r(111)", "code/estimate.do, line 3: variable county not found")
	b.call("Emulation.setEmulatedMedia", object{"features": []object{{"name": "prefers-color-scheme", "value": "dark"}}})
	b.screenshot("failed-dark")
	b.call("Emulation.setEmulatedMedia", object{"features": []object{}})
	b.press("j")
	b.shows("#detail", "Blocked at stage guard: dangerous_command", "overwrite-source-data", "no snapshot is expected")
	b.resize(420, 900)
	b.screenshot("blocked-narrow")
	b.resize(1200, 760)

	b.press("/", "m", "a", "i", "n")
	b.shows("#count", "2 runs")
	b.press("Tab", "ArrowDown")
	b.shows("#count", "1 run")
	b.shows("#detail", "person (researcher) in Stata")
	b.eval(`byId("who").value = ""; byId("search").value = "WAGE > 200"; byId("in-code").click()`)
	b.shows("#count", "1 run")
	b.eval(`byId("search").value = "get_data"; byId("all-tools").click()`)
	b.shows("#list", "get_data_info data/raw/survey.dta")
}

func textStaysText(t *testing.T, b *browser) {
	const hostile = `<!--<script></script><img src=x onerror="window.ran=1"><b id=made>&amp;`
	e := audittest.New(t, "p")
	e.Add(audittest.Run{})
	e.Code["main.do"], e.Code[hostile] = hostile, hostile+"\n"
	e.Add(audittest.Run{Client: hostile, Reached: []string{hostile}, Rule: hostile, Log: hostile, Status: audit.Failed, Error: &audit.Error{Message: hostile},
		Graph: `<svg xmlns="http://www.w3.org/2000/svg" onload="top.ran=1"><script>top.ran=1</script></svg>`})
	path, _ := write(t, e, report.Options{Logs: true})
	b.open(path)
	b.press("Enter")
	for range 3 {
		b.shows(`[role="tabpanel"]`, hostile)
		b.press("ArrowRight")
	}
	if got := b.eval(`[window.ran, document.getElementById("made"), document.images.length].join()`); got != ",,1" {
		t.Errorf("text became markup: %s", got)
	}
}

func damage(t *testing.T, b *browser) {
	e := audittest.New(t, "p")
	e.Add(audittest.Run{NoStop: true})
	e.Begin(audittest.Run{})
	e.Flush()
	e.Write(e.Objects().Path(snapshot.Sum([]byte(e.Code["main.do"]))), "FORGED")
	path, html := write(t, e, report.Options{})
	b.open(path)
	b.screenshot("damage")
	b.shows("#detail", "Verify failed: 1 error", "was changed", "has no outcome")
	b.shows("#list", "completed, errors not checked", "no outcome")
	b.press("End")
	if b.shows("#detail", "was changed, so it is not shown"); strings.Contains(html, "FORGED") {
		t.Error("the changed object is shown as the run's code")
	}
}

func manyRuns(t *testing.T, b *browser) {
	e := audittest.New(t, "p")
	for i := range 10_000 {
		e.Code["main.do"] = fmt.Sprintf("%sdisplay %d\n", cleaning, i/20)
		_, end := e.Begin(audittest.Run{Client: []string{"", "editor"}[i%2]})
		end()
	}
	e.Flush()
	path, html := write(t, e, report.Options{})
	b.open(path)
	b.press("End")
	b.shows("#detail", "display 0")
	if elements, _ := strconv.Atoi(b.eval(`document.querySelectorAll("main *").length`)); elements == 0 || elements > 1000 {
		t.Errorf("%d elements are drawn", elements)
	}
	filtering := b.eval(`{ const began = performance.now(); byId("search").value = "editor"; applyFilters(); Math.round(performance.now() - began) }`)
	b.shows("#count", "5,000 runs")
	t.Logf("%d bytes; ready in %s ms; first search in %s ms", len(html), b.eval(`Math.round(performance.getEntriesByType("navigation")[0].loadEventEnd)`), filtering)
}
