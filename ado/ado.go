// Package ado holds statamcp's Stata code, so that a launched Stata runs the
// very files that people install.
package ado

import (
	_ "embed"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Program is statamcp.ado.
//
//go:embed statamcp.ado
var Program string

// Script is a do-file that expects some locals to be set.
type Script string

// The scripts; each says at its top which locals it needs.
var (
	//go:embed launch.do
	Launch Script
	//go:embed before.do
	Before Script
	//go:embed after.do
	After Script
)

// Version is the release of the package and of the helper, from the ado's first line.
func Version() string {
	first, _, _ := strings.Cut(Program, "\n")
	return strings.Fields(first)[2]
}

// With returns the script below lines that set its locals.
func (s Script) With(locals map[string]string) []byte {
	var code []byte
	for _, name := range slices.Sorted(maps.Keys(locals)) {
		code = fmt.Appendf(code, "local %s = %s\n", name, Literal(locals[name]))
	}
	return append(code, s...)
}

// Literal returns a Stata expression whose value is exactly text: nothing in it
// can be read as a macro, a quote or the end of the line.
func Literal(text string) string {
	expression := []byte{'"'}
	for _, c := range []byte(text) {
		if c < ' ' || strings.IndexByte("\"`$\\", c) >= 0 {
			expression = fmt.Appendf(expression, `" + char(%d) + "`, c)
		} else {
			expression = append(expression, c)
		}
	}
	return string(append(expression, '"'))
}
