package adoinstall_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/statamcp/statamcp/helper/adoinstall"
)

var allowed = []string{"Owner/tool"}

func TestCommand(t *testing.T) {
	net := func(site string) adoinstall.Request {
		return adoinstall.Request{Package: "tool", Source: "net", From: site}
	}
	for request, want := range map[adoinstall.Request]string{
		{Package: "estout"}:                                      "ssc install estout",
		{Package: " scheme-a ", Replace: true}:                   "ssc install scheme-a, replace",
		net("https://site.example/~a/stata"):                     `net install tool, from("https://site.example/~a/stata")`,
		net("https://owner.github.io/tool/stata"):                `net install tool, from("https://owner.github.io/tool/stata")`,
		{Package: "owner/tool", Source: "github", Replace: true}: `net install tool, from("https://raw.githubusercontent.com/owner/tool/HEAD/") replace`,

		{}:                               adoinstall.RuleName,
		{Package: "a, all"}:              adoinstall.RuleName,
		{Package: "a\nclear"}:            adoinstall.RuleName,
		{Package: "$name"}:               adoinstall.RuleName,
		{Package: "../a"}:                adoinstall.RuleName,
		{Package: "a", Source: "github"}: adoinstall.RuleName,

		{Package: "a", Source: "cran"}:            adoinstall.RuleSource,
		{Package: "a", From: "https://a.example"}: adoinstall.RuleSource,
		net(""):                                        adoinstall.RuleSource,
		net("http://site.example"):                     adoinstall.RuleSource,
		net("/a/folder"):                               adoinstall.RuleSource,
		net("https:///a"):                              adoinstall.RuleSource,
		net("https://user:word@site.example"):          adoinstall.RuleSource,
		net("https://site.example/?a"):                 adoinstall.RuleSource,
		net(`https://site.example/") all`):             adoinstall.RuleSource,
		net("https://site.example/`a'"):                adoinstall.RuleSource,
		net("https://github.com/owner/tool/../../b/c"): adoinstall.RuleSource,

		{Package: "owner/other", Source: "github"}:                adoinstall.RuleRepository,
		net("https://raw.githubusercontent.com/owner/other/main"): adoinstall.RuleRepository,
		net("https://GitHub.com.:443/owner/other/raw/main"):       adoinstall.RuleRepository,
		net("https://other.github.io"):                            adoinstall.RuleRepository,
	} {
		got, err := request.Command(allowed)
		if refusal, ok := errors.AsType[*adoinstall.Refusal](err); ok {
			got = refusal.Rule
		}
		if got != want {
			t.Errorf("%+v: got %q, want %q", request, got, want)
		}
	}
}

func FuzzCommand(f *testing.F) {
	f.Add("tool", "net", "https://site.example/a")
	f.Add("owner/tool", "github", "")
	f.Fuzz(func(t *testing.T, name, source, from string) {
		command, _ := adoinstall.Request{Package: name, Source: source, From: from}.Command(allowed)
		if strings.ContainsAny(command, "`$\\;*{\r\n") || strings.Count(command, `"`) > 2 || strings.Count(command, " ") > 3 {
			t.Errorf("got %q", command)
		}
	})
}
