package provenance

import (
	"slices"
	"strings"

	"github.com/statamcp/statamcp/helper/dofile"
)

// traits is what a code file takes from, and leaves for, the others of its run.
type traits struct {
	// afresh reports that it loads or clears the data before it uses any.
	afresh bool
	// delegates reports that it calls another file before it uses any data.
	delegates bool
	// defines holds the names that outlive it, and needs the words that it uses before defining them.
	defines, needs map[string]bool
}

// States that code shares without naming them.
const (
	sharedEstimates = "<estimates>"
	sharedRandom    = "<random>"
)

func readTraits(code []byte) traits {
	t := traits{defines: map[string]bool{}, needs: map[string]bool{}}
	opening := true
	for scanner := dofile.NewScanner(code); scanner.Scan(); {
		command := scanner.Command()
		if command.Kind != dofile.Code {
			continue
		}
		prefixes, text := dofile.StripPrefixes(command.Text)
		name, args := dofile.Name(text)
		if opening && !leavesDataAlone(name) {
			t.afresh, opening = loadsData(name, args), false
			t.delegates = slices.Contains([]string{"do", "run", "include", "statamcp"}, name)
		}
		if name == "set" && strings.HasPrefix(args, "seed") {
			t.defines[sharedRandom] = true
		}
		defined := definedName(name, args)
		if i := slices.IndexFunc(prefixes, func(p dofile.Prefix) bool { return p.Name == "eststo" }); i >= 0 {
			defined, _ = dofile.Name(prefixes[i].Args)
		}
		skip := defined
		for word := range strings.FieldsFuncSeq(command.Text, isSeparator) {
			if word == skip {
				skip = "" // its first mention is the definition
			} else {
				t.use(word)
			}
		}
		if defined != "" {
			t.defines[defined] = true
		}
	}
	return t
}

func isSeparator(r rune) bool { return r < 0x80 && !dofile.IsNameByte(byte(r)) }

func (t traits) use(word string) {
	switch word {
	case "eststo", "store", "sto":
		t.defines[sharedEstimates] = true
	case "esttab", "estout", "coefplot", "etable", "suest":
		t.use(sharedEstimates)
	case "runiform", "runiformint", "rnormal", "rbinomial", "rpoisson", "uniform", "drawnorm",
		"bootstrap", "bsample", "sample", "simulate", "permute", "impute":
		t.use(sharedRandom)
		t.defines[sharedRandom] = true
	}
	if !t.defines[word] {
		t.needs[word] = true
	}
}

func leavesDataAlone(command string) bool {
	return slices.Contains([]string{"", "version", "set", "log", "cd", "mkdir", "args", "tempfile", "tempname",
		"adopath", "cls", "eststo", "foreach", "forvalues", "forval"}, command) ||
		dofile.Abbreviates(command, "local", 3) || dofile.Abbreviates(command, "global", 2) || dofile.Abbreviates(command, "display", 2)
}

func loadsData(command, args string) bool {
	if command == "clear" {
		return args == "" || args == "all" || args == "*"
	}
	return dofile.Abbreviates(command, "use", 1) ||
		slices.Contains([]string{"sysuse", "webuse", "import", "insheet", "infile", "infix"}, command)
}

// definedName returns the global, program, scalar, matrix, estimates or frame that a command sets.
func definedName(command, args string) string {
	first, rest := dofile.Name(args)
	second, _ := dofile.Name(rest)
	switch {
	case dofile.Abbreviates(command, "global", 2), command == "eststo" && first != "clear":
		return first
	case dofile.Abbreviates(command, "scalar", 3), dofile.Abbreviates(command, "matrix", 3):
		if strings.HasPrefix(rest, "=") {
			return first
		}
		if dofile.Abbreviates(first, "define", 3) || first == "input" {
			return second
		}
	case dofile.Abbreviates(command, "program", 2) && first != "drop":
		if dofile.Abbreviates(first, "define", 2) && second != "" {
			return second
		}
		return first
	case dofile.Abbreviates(command, "estimates", 3) && dofile.Abbreviates(first, "store", 3), command == "frame" && first == "create":
		return second
	}
	return ""
}
