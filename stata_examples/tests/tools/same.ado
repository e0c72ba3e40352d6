// same [quietly] {do|run} file [arguments] [, nostop]
//
// Runs the command as it is and after statamcp, from the same state, and fails
// unless the output, the return code and the state left behind are the same.
program same
	version 14
	local caller = _caller()
	gettoken first rest : 0
	if "`first'" == "quietly" {
		local quietly quietly
		local 0 : copy local rest
	}

	local here = c(pwd)
	foreach way in plain statamcp {
		local prefix = cond("`way'" == "plain", "", "statamcp")
		quietly log using `way'.txt, text replace name(same)
		Reset
		capture noisily `quietly' version `caller': `prefix' `macval(0)'
		local rc = _rc
		display "return code: `rc'"
		display "r(): " r(N) " " r(mean) " " r(before)
		display "e(): " e(N) " `e(cmd)'"
		display "global: $SELFTEST"
		display "data: " _N " " c(k)
		display "folder: " c(pwd)
		display "random: " runiform()
		quietly log close same
		quietly cd `"`macval(here)'"'
	}
	Compare plain.txt statamcp.txt
end

program Reset, rclass
	version 14
	drop _all
	ereturn clear
	global SELFTEST
	set seed 1
	return scalar before = 42
end

program Compare
	version 14
	tempname plain audited
	file open `plain' using `1', read text
	file open `audited' using `2', read text
	local ended 0
	while !`ended' {
		NextLine `plain'
		local want : copy local line
		local ended = r(eof)
		NextLine `audited'
		if `"`macval(line)'"' != `"`macval(want)'"' {
			display as error _asis `"with do:       `macval(want)'"'
			display as error _asis `"with statamcp: `macval(line)'"'
			exit 9
		}
	}
end

// NextLine sets the caller's local line, passing over blank lines and statamcp's own.
program NextLine
	version 14
	file read `1' line
	while !r(eof) & (trim(`"`macval(line)'"') == "" | strpos(`"`macval(line)'"', "statamcp: ") == 1) {
		file read `1' line
	}
	c_local line : copy local line
end
