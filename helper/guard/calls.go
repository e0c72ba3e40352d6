package guard

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/statamcp/statamcp/helper/dofile"
)

// follows records how a file or program has been followed.
type follows struct {
	// active counts the calls that have not returned.
	active int
	// once is set by any call, and blind by one that assumed nothing of its arguments.
	once, blind bool
	// cost is the work that the last call took.
	cost int
}

// allowance marks a call that has had its workPerCall.
type allowance struct{ call *node }

// enter runs code with its arguments. In a recursion, or past the budget, it does so one last
// time with unknown arguments.
func (w *walker) enter(f *follows, arguments string, code func(arguments string)) {
	if key := (allowance{w.at}); f.once && !w.hasBudget() && f.cost <= workPerCall && !w.noted[key] {
		w.noted[key] = true
		w.limit = w.work + workPerCall
	}
	if f.once && (f.active > 1 || !w.hasBudget()) {
		if f.blind {
			return
		}
		f.blind = true
		if arguments != "" {
			arguments = unknownFrom(arguments)
		}
	}
	f.once = true
	f.active++
	before := w.work
	code(arguments)
	f.cost = w.work - before
	f.active--
}

func (w *walker) runIn(file *codeFile, f *frame, nodes []node) {
	outerFile, outerFrame, captured := w.file, w.frame, w.captured
	w.file, w.frame, w.captured = file, f, false
	w.run(nodes)
	w.file, w.frame, w.captured = outerFile, outerFrame, captured
}

// runFile stops at an unconditional exit, after which people keep notes and old code.
func (w *walker) runFile(file *codeFile, f *frame) {
	nodes := file.nodes
	if i := slices.IndexFunc(nodes, func(n node) bool { return n.text == "exit" }); i >= 0 {
		nodes = nodes[:i]
	}
	w.runIn(file, f, nodes)
}

// open returns the parsed code file at a resolved path, or nil if it cannot be read.
func (w *walker) open(found entry) *codeFile {
	key := fileKey(found.path)
	file, ok := w.files[key]
	if !ok && found.isRegular {
		file = w.readFile(found)
		w.files[key] = file
	}
	if call := [2]*codeFile{w.file, file}; file != nil && !w.noted[call] {
		w.noted[call] = true
		w.report.Calls[w.file.path] = append(w.report.Calls[w.file.path], file.path)
	}
	return file
}

func (w *walker) readFile(found entry) *codeFile {
	if found.big {
		w.flag(ruleTooComplex, w.site(w.at.text), found.path)
		return nil
	}
	read, name := w.request.Read, filepath.FromSlash(found.path)
	if read == nil {
		read = os.ReadFile
	}
	code, err := read(name)
	if err != nil {
		return nil
	}
	file := w.addFile(Source{name, code})
	file.trusted = w.file.trusted
	w.report.Reached = append(w.report.Reached, name)
	return file
}

// callFile follows do, run and include. An included file shares the caller's locals.
func (w *walker) callFile(command, args string, include bool) {
	main, _ := dofile.SplitOptions(args)
	word, arguments := dofile.NextWord(main)
	var candidates []string
	resolved := true
	for _, t := range w.targets(word, ".do") {
		at := w.site(command)
		switch {
		case t.url:
			w.flag(ruleRemoteCode, at, "")
		case t.temp:
			w.flag(ruleGeneratedCode, at, "")
		case hasHoleOf(anyArgument, t.path):
			continue
		case startsWithHole(systemDir, t.path):
			// Stata's own folders hold what the user has installed.
			continue
		case w.isOutside(t) && (t.isRegular || !t.certain && w.disk.look(t.knownDir).isDir):
			w.flag(ruleOutsideCode, at, t.path)
		}
		note(w, &w.calls, fileUse{target: t, at: at})
		if t.isRegular {
			candidates = append(candidates, t.path)
		} else if !t.certain && !t.url && !t.temp {
			candidates, resolved = append(candidates, w.projectFilesLike(t)...), false
		}
	}
	if !resolved || candidates == nil {
		w.noteLine(&w.report.Unresolved)
	}
	w.oneOf(candidates, func(name string) {
		file := w.open(w.disk.look(name))
		switch {
		case file == nil:
			w.noteLine(&w.report.Unresolved)
		case resolved || file.active == 0 && !w.isEntry(file) && !w.noted[[2]any{w.at, file}]:
			// A guess is followed once for each call, or files that guess at each other never end.
			w.noted[[2]any{w.at, file}] = true
			w.enter(&file.follows, arguments, func(arguments string) {
				f := w.frame
				if !include {
					f = w.newFrame(arguments)
				}
				f.thorough = f.thorough || include
				w.runFile(file, f)
			})
		}
	})
}

func (w *walker) isEntry(file *codeFile) bool { return file.path == w.request.Entry.Path }

// projectFilesLike returns the project's code files that a partly unknown path could mean.
func (w *walker) projectFilesLike(t target) []string {
	name := t.path
	if t.typed != "" {
		name = t.typed
	}
	pattern := knownParts(fileKey(name))
	var found []string
	w.work += len(w.request.ProjectFiles)
	for _, file := range w.request.ProjectFiles {
		if file = filepath.ToSlash(file); matches(pattern, fileKey(file)) {
			found = append(found, file)
		}
	}
	return found
}

func (w *walker) judgeCalls() {
	for _, call := range w.calls {
		key := call.key()
		generated := w.written.last[key] > 0 || w.written.numbered(key) || slices.ContainsFunc(w.written.patterns, func(p writePattern) bool {
			return p.isCode && matches(p.whole, key)
		})
		if !call.certain && w.hasBudget() {
			pattern := call.pattern()
			for written := range w.written.last {
				w.work += 8
				generated = generated || isCode(written) && matches(pattern, written)
			}
		}
		if generated {
			w.flag(ruleGeneratedCode, call.at, call.path)
		}
	}
}

func isCode(name string) bool {
	return slices.Contains([]string{".do", ".ado", ".doh", ".mata"}, strings.ToLower(path.Ext(name)))
}

func (w *walker) define(n *node) {
	for _, text := range w.expand(n.text) {
		_, args, _ := plainName(text)
		name, rest := dofile.Name(args)
		if second := firstName(rest); dofile.Abbreviates(name, "define", 2) && second != "" {
			name = second
		}
		if known := w.programs[name]; known == nil || known.node != n {
			p := &program{w.file, n}
			w.programs[name] = p
			if key := [2]any{n, name}; !w.noted[key] {
				w.noted[key] = true
				w.defined = append(w.defined, p)
			}
		}
		if w.file.isAdo {
			w.private[privateName{w.file, name}] = w.programs[name]
		}
	}
}

// privateName is a program as its own ado-file sees it, whatever other files call theirs.
type privateName struct {
	file *codeFile
	name string
}

func (w *walker) runProgram(p *program, arguments string) {
	f := w.programRuns[p.node]
	if f == nil {
		f = &follows{}
		w.programRuns[p.node] = f
	}
	w.enter(f, arguments, func(arguments string) { w.runIn(p.file, w.newFrame(arguments), p.node.body) })
}

// runUncalledPrograms checks the programs of do-files that nothing is seen to call, since commands
// such as ml and simulate call them by name.
func (w *walker) runUncalledPrograms() {
	w.dead++
	for i := 0; i < len(w.defined); i++ {
		if p := w.defined[i]; w.programRuns[p.node] == nil && !p.file.isAdo {
			w.runProgram(p, hole(anyArgument, ""))
		}
	}
	w.dead--
}

// callProgram follows a program that the code defines or the project holds, if there is one.
func (w *walker) callProgram(command, name, args string) bool {
	p := w.private[privateName{w.file, name}]
	if p == nil {
		p = w.programs[name]
	}
	if p != nil && (!p.file.isAdo || p.file == w.file) {
		w.runProgram(p, args)
		return true
	}
	if !w.file.isAdo {
		w.adoArguments = args
	}
	ados := w.findAdo(command, name)
	w.oneOf(ados, func(found string) {
		if file := w.open(w.disk.look(found)); file != nil {
			if !file.once {
				file.once = true
				w.runFile(file, w.newFrame(""))
			}
			if main := w.private[privateName{file, name}]; main != nil {
				w.runProgram(main, args)
			}
		}
	})
	if p != nil && ados == nil {
		w.runProgram(p, args)
	}
	return p != nil || ados != nil
}

func adosByName(files []string) map[string][]string {
	ados := map[string][]string{}
	for _, file := range files {
		if name, ok := strings.CutSuffix(strings.ToLower(filepath.Base(file)), ".ado"); ok {
			ados[name] = append(ados[name], filepath.ToSlash(file))
		}
	}
	return ados
}

// findAdo returns the ado-files of that name in the project, or in a folder that the code added
// to the adopath. Where in the project does not matter, as a profile may add any folder.
func (w *walker) findAdo(command, name string) []string {
	found := slices.Clip(w.ados[strings.ToLower(name)])
	for _, dir := range w.adoDirs {
		for _, file := range []string{dir + "/" + name + ".ado", dir + "/" + name[:1] + "/" + name + ".ado"} {
			if t := w.locate(file, ""); t.isRegular && !slices.Contains(found, t.path) {
				found = append(found, t.path)
				if w.isOutside(t) {
					w.flag(ruleOutsideCode, w.site(name), t.path)
				}
			}
		}
	}
	if w.writtenAdos[name] {
		w.flag(ruleGeneratedCode, w.site(command), "")
	}
	return found
}

// extendAdoPath follows adopath and sysdir set. What the user's profile adds counts as installed.
func (w *walker) extendAdoPath(args string) {
	for _, t := range w.targets(args, "") {
		if t.isDir && !w.file.trusted && !slices.Contains(w.adoDirs, t.path) && len(w.adoDirs) < maxValues {
			w.adoDirs = append(w.adoDirs, t.path)
		}
	}
}
