package dataset_test

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/statamcp/statamcp/helper/dataset"
)

func corpus(t *testing.T, parts ...string) string {
	t.Helper()
	root := os.Getenv("STATAMCP_CORPUS")
	if root == "" {
		t.Skip("STATAMCP_CORPUS is not set")
	}
	return filepath.Join(append([]string{root}, parts...)...)
}

func describePath(t *testing.T, path string, options dataset.Options) *dataset.Result {
	t.Helper()
	result, err := dataset.Describe(t.Context(), path, options)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// expected.json holds what pandas and pyreadstat found.
func TestCorpus_MatchesOtherReaders(t *testing.T) {
	for _, folder := range []string{"dta", "other"} {
		var expected struct {
			Files map[string]struct {
				Rows      int64
				Variables []string
				Numeric   map[string]struct {
					N, Missing         int64
					Mean, SD, Min, Max *float64
				}
			}
		}
		text, err := os.ReadFile(corpus(t, folder, "expected.json"))
		if err != nil || json.Unmarshal(text, &expected) != nil || len(expected.Files) == 0 {
			t.Fatalf("%s/expected.json cannot be read: %v", folder, err)
		}
		for name, want := range expected.Files {
			t.Run(name, func(t *testing.T) {
				result := describePath(t, corpus(t, folder, name), dataset.Options{Head: 5})
				wantJSON(t, []any{result.Overview.Obs, result.Overview.VarList}, asJSON([]any{want.Rows, want.Variables}))
				for variable, w := range want.Numeric {
					g := result.VarsDetail[variable].Summary
					if g.Obs != w.N || g.Missing != w.Missing || !agree(g.Mean, w.Mean) || !agree(g.SD, w.SD) || !agree(g.Min, w.Min) || !agree(g.Max, w.Max) {
						t.Errorf("%s: got %s, want %s", variable, asJSON(g), asJSON(w))
					}
				}
			})
		}
	}
}

func agree(got, want *float64) bool {
	if want == nil {
		return got == nil || math.Abs(*got) > 1e150 // where the other reader's squares overflowed
	}
	return got != nil && math.Abs(*got-*want) <= 1e-12*math.Abs(*want)
}

// The first row of each workbook is as xlrd and openpyxl read it.
func TestCorpus_Workbooks(t *testing.T) {
	const (
		dates = `1 2000-01-01|2000-01-01|2000-01-01|2000-01-01|2000-01-01`
		iris  = `150 5.1|3.5|1.4|0.2|setosa`
		types = `4 null|TRUE|2017-02-27|1|hello`
		needs = `1 1|+|null|1|RQ11610|requirement|Textual Requirement|test`
	)
	for name, want := range map[string]string{
		"blanks.xlsx": "2 null|a", "dates-1900-LibreOffice.xlsx": dates, "dates-1900.xls": dates, "dates-1904.xls": dates,
		"empty-sheets.xls": "0 ", "inlineStr.xlsx": needs, "inlineStr2.xlsx": needs, "iris-excel-xls.xls": iris, "iris-excel-xlsx.xlsx": iris,
		"mtcars.xls": "6 21|6|160|110|3.9|2.62|16.46|0|1|4|4", "nonstandard-xml-ns-prefix.xlsx": "2 1|3",
		"richtext-coloured.xlsx": "1 tvalrval1rval2|rval1rval2|rval1rval2|rval1rval2", "types.xls": types, "types.xlsx": types,
		"unnamed-duplicated-columns.xls": "2 1|a|1.1|aa", "utf8-sheet-names.xlsx": "1 1",
	} {
		result := describePath(t, corpus(t, "other", "readxl_"+name), dataset.Options{Head: 1})
		var cells []string
		for _, row := range result.Head {
			for _, variable := range result.Overview.VarList {
				cells = append(cells, strings.Trim(asJSON(row[variable]), `"`))
			}
		}
		if got := asJSON(result.Overview.Obs) + " " + strings.Join(cells, "|"); got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}
