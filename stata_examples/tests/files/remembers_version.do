if "`1'" != "" {
	version `1'
}
global SELFTEST "`c(version)' `c(userversion)'"
