package diff_test

import (
	"fmt"
	"testing"

	"github.com/statamcp/statamcp/audit/diff"
	"github.com/statamcp/statamcp/snapshot"
)

func code(partial bool, pairs ...string) diff.Code {
	contents := map[snapshot.Digest][]byte{}
	c := diff.Code{Files: map[string]snapshot.Digest{}, Partial: partial, Read: func(d snapshot.Digest) ([]byte, error) { return contents[d], nil }}
	for i := 0; i < len(pairs); i += 2 {
		digest := snapshot.Sum([]byte(pairs[i+1]))
		c.Files[pairs[i]], contents[digest] = digest, []byte(pairs[i+1])
	}
	return c
}

func TestPatches(t *testing.T) {
	const edit = "--- a/x.do\n+++ b/x.do\n@@ -1,2 +1,2 @@\n a\n-b\n+c\n"
	for _, c := range []struct{ before, after, want string }{
		{"a\nb\n", "a\nc\n", edit},
		{"a\rb\r", "\uFEFFa\r\nc\r\n", edit},
		{"a\nb\n", "a\r\nb\r\n", "only its line ends or byte order mark differ"},
		{"caf\xe9\n", "caf\xe8\n", "--- a/x.do\n+++ b/x.do\n@@ -1 +1 @@\n-caf\uFFFD\n+caf\uFFFD\n"},
	} {
		before, after := code(false, "x.do", c.before), code(false, "x.do", c.after)
		changes, _ := diff.Changes(before, after)
		if err := changes[0].Explain(before, after); err != nil || changes[0].Patch+changes[0].Note != c.want {
			t.Errorf("%q to %q: %+v, %v", c.before, c.after, changes[0], err)
		}
	}
}

func TestAbsenceCountsOnlyWhereTheFileWasLookedFor(t *testing.T) {
	after := code(false, "new.do", "1", "same.do", "2", "C:/shared/lib.do", "3")
	for partial, want := range map[bool]string{false: "added new.do, removed old.do, [C:/shared/lib.do]", true: "removed old.do, [C:/shared/lib.do new.do]"} {
		changes, unknown := diff.Changes(code(partial, "old.do", "1", "same.do", "2"), after)
		got := ""
		for _, c := range changes {
			got += c.Status + " " + c.Path + ", "
		}
		if got += fmt.Sprint(unknown); got != want {
			t.Errorf("partial %v: %s", partial, got)
		}
	}
}
