// Runs just before the do-file. The helper sets these locals above this text:
// work, start_dir, profile, reload, needs_shell, rng, rngstate and sortstate.

if `needs_shell' & c(os) == "Windows" & c(mode) == "batch" {
	display as error "this code starts a program, which Stata for Windows would skip in batch mode"
	exit 119
}
if `"`macval(start_dir)'"' != "" {
	cd `"`macval(start_dir)'"'
}
// As when Stata starts, profile.do runs under this Stata's own version, and an
// error in it does not stop what follows.
if `"`macval(profile)'"' != "" {
	capture noisily version `c(stata_version)': run `"`macval(profile)'"'
}

// Stata would keep running an ado-file as it was when first used. A program is
// dropped only if it is in memory and Stata can find it again.
foreach name of local reload {
	capture {
		program list `name'
		findfile `name'.ado
		program drop `name'
	}
}

if "`rngstate'" != "" {
	set rng `rng'
	set rngstate `rngstate'
}
// c(sortrngstate) is newer than Stata 16; sortseed is the same state before that.
if "`sortstate'" != "" {
	capture set sortrngstate `sortstate'
	if _rc {
		capture set sortseed `sortstate'
	}
}
local sortstate
capture local sortstate = c(sortrngstate)
if "`sortstate'" == "" {
	capture query sortseed
	local sortstate `r(sortseed)'
}

tempname state
file open `state' using `"`macval(work)'/state"', write text replace
file write `state' "rng" _n "`c(rng)'" _n "rngstate" _n "`c(rngstate)'" _n "sortstate" _n "`sortstate'" _n
file write `state' "variables" _n "`c(k)'" _n "end" _n
file close `state'
