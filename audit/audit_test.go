package audit_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/statamcp/statamcp/audit"
)

func TestRedactText(t *testing.T) {
	for text, want := range map[string]string{
		"main.do 2020 tokens.dta":                        "main.do 2020 tokens.dta",
		"user=a PASSWORD=hunter2 n=1":                    "user=a PASSWORD=[REDACTED] n=1",
		`x api-key = "two words" y`:                      "x api-key = [REDACTED] y",
		"password=two words":                             "password=[REDACTED]",
		`a "db_secret=two words" b`:                      `a "db_secret=[REDACTED]" b`,
		"x token=`\"a \"b\" c\"' y":                      "x token=[REDACTED] y",
		`odbc load, user(me) password("a)b") dsn(d)`:     "odbc load, user(me) password([REDACTED]) dsn(d)",
		"x Authorization=Bearer abc.def y":               "x Authorization=[REDACTED] y",
		"ApiKey(abc":                                     "ApiKey([REDACTED]",
		"see https://me:p@ss@example.org/a?k=v#f failed": "see https://example.org/a failed",
		`file "ftp://example.org/a.dta?sig=1" not found`: `file "ftp://example.org/a.dta" not found`,
	} {
		if got := audit.RedactText(text); got != want {
			t.Errorf("%s\n got %s\nwant %s", text, got, want)
		}
		if again := audit.RedactText(want); again != want {
			t.Errorf("a second pass turned %s into %s", want, again)
		}
	}
}

func TestRedactInput(t *testing.T) {
	got, _ := json.Marshal(audit.RedactInput(map[string]any{
		"code": "abc", "n": 1, "args": []string{"cookie=c"},
		"deep": []any{map[string]any{"My_Api_Key": map[string]any{"a": "b"}}},
	}))
	const want = `{"args":["cookie=[REDACTED]"],` +
		`"code":{"sha256":"ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad","size_bytes":3},` +
		`"deep":[{"My_Api_Key":"[REDACTED]"}],"n":1}`
	if string(got) != want {
		t.Errorf("got %s", got)
	}
	huge := strings.Split(strings.Repeat("word ", 1e6), " ")
	if got, _ := json.Marshal(audit.RedactInput(map[string]any{"args": huge})); len(got) > 200 {
		t.Errorf("a huge input took %d bytes", len(got))
	}
}

func TestRunIDAndTime(t *testing.T) {
	moment := time.Date(2026, 8, 30, 10, 30, 15, 123456789, time.FixedZone("", 2*3600))
	id := audit.NewRunID(moment)
	if parsed, err := audit.ParseRunID(id.String()); err != nil || parsed != id || !strings.HasPrefix(id.String(), "20260830T083015123456Z_") {
		t.Errorf("%v, %v", id, err)
	}
	for _, bad := range []string{"", "last", strings.ToUpper("20260830T083015123456Z_0123456789abcdef"), "../../../83015123456Z_0123456789abcdef0"} {
		if _, err := audit.ParseRunID(bad); err == nil {
			t.Errorf("%q was accepted", bad)
		}
	}
	if got, _ := json.Marshal(audit.Time{Time: moment}); string(got) != `"2026-08-30T08:30:15.123456+00:00"` {
		t.Errorf("got %s", got)
	}
}
