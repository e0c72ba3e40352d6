// Finds the mean log wage with and without training, and its standard error.
use "data/derived/adults.dta", clear
generate n = .
generate double mean = .
generate double se = .
forvalues group = 0/1 {
	summarize log_wage if trained == `group'
	local n = r(N)
	local mean = r(mean)
	local se = r(sd) / sqrt(r(N))
	replace n = `n' if trained == `group'
	replace mean = `mean' if trained == `group'
	replace se = `se' if trained == `group'
}
sort trained id
keep if trained != trained[_n - 1]
keep trained n mean se
save "data/derived/means.dta", replace
