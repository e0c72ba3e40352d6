package credential_test

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/statamcp/statamcp/audit/credential"
)

// Put together here, so that no scanner takes this file for a leak.
var key = strings.Repeat("a1B2c3D4", 4)

func TestFindsCredentials(t *testing.T) {
	for _, line := range []string{
		`odbc load, dsn("claims") user("ana") password("hunter2")`,
		`odbc load, dsn(claims) u(ana) p(hunter2)`,
		`odbc load, connectionstring("DSN=claims;UID=ana;PWD=hunter2")`,
		`global db_password "correct horse"`,
		`local password = "hunter2"`,
		`gl PASSWORD hunter2`,
		`global pw "Tr0ub4dor&3"`,
		`local db_pass Tr0ub4dor3`,
		`shell mysql -uana -phunter2`,
		`set httpproxypw hunter2`,
		`* password: hunter2`,
		`set fredkey ` + key + `, permanently`,
		`global api_key "` + key + `"`,
		"local token `\"" + key + "\"'",
		`getcensus B19013, key(` + key + `)`,
		`copy "https://example.org/data?get=NAME&key=` + key + `" x.json`,
		`use "https://ana:hunter2@example.org/x.dta"`,
		`shell curl -u ana:hunter2 https://example.org`,
		`shell curl -H "Authorization: Bearer ` + key + `"`,
		`local x ghp_` + key,
		`* AKIA` + strings.Repeat("ABCD", 4),
		`-----BEGIN RSA PRIVATE` + ` KEY-----`,
	} {
		utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("clear\r\n" + line)
		for _, code := range []string{"clear\n" + line + "\n", "clear\r\n" + line + "\r\n", "* caf\xe9\r" + line, utf16} {
			found := credential.Scan("a.do", []byte(code))
			if len(found) != 1 || found[0].Line != 2 {
				t.Errorf("%q: %v", code, found)
			} else if message := credential.Refuse(found).Error(); !strings.Contains(message, "a.do, line 2") || strings.Contains(message, "hunter2") {
				t.Errorf("%q: %s", code, message)
			}
		}
	}
}

func TestLeavesOrdinaryCode(t *testing.T) {
	for _, line := range []string{
		"gettoken token rest : 0, parse(\",\")",
		"local token \"`1'\"",
		`local pwd = c(pwd)`,
		`local pwd : pwd`,
		`global pw "WTMEC2YR"`,
		`global pw Weight_2019`,
		`local pass first`,
		`shell mysql -u ana -p --port 3306`,
		`local pwd "C:/Users/ana/project"`,
		"local pwd `c(pwd)'",
		`gen pwd = disability == 1`,
		`gen secretary = occupation == 4120`,
		`odbc load, dsn("claims") password("$password")`,
		"odbc load, password(`pw')",
		`global password "YOUR PASSWORD HERE"`,
		`global api_key : environment CENSUS_KEY`,
		`local key household_id_2019_round2`,
		`merge 1:1 key using "data/wave1_2019_v2b_final3.dta"`,
		`* the basic specification2019a`,
		`use "https://example.org:8080/risk-factors-by-age-and-sex-2019.dta"`,
		`display "Enter the password:" _request(pw)`,
	} {
		if found := credential.Scan("a.do", []byte(line)); credential.Refuse(found) != nil {
			t.Errorf("%q: %v", line, found)
		}
	}
}
