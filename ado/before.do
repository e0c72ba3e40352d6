// Runs just before the do-file. The helper sets these locals above this text:
// work, start_dir, profile, reload, needs_shell, rng, rngstate and sortstate.

if `needs_shell' & c(os) == "Windows" & c(mode) == "batch" {
	display as error "this code starts a program, which Stata for Windows would skip in batch mode"
	exit 119
}
if `"`macval(start_dir)'"' != "" {
	cd `"`macval(start_dir)'"'
}
// As when Stata starts, an error in profile.do does not stop what follows.
if `"`macval(profile)'"' != "" {
	capture noisily run `"`macval(profile)'"'
}

// Stata would keep running an ado-file as it was when first used.
foreach name of local reload {
	capture findfile `name'.ado
	if !_rc {
		capture program drop `name'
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
file write `state' "rng" _n (c(rng)) _n "rngstate" _n (c(rngstate)) _n "sortstate" _n "`sortstate'" _n
file write `state' "variables" _n (string(c(k))) _n "end" _n
file close `state'
