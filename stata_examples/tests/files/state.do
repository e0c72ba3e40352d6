capture program drop selftest_fit
program selftest_fit, eclass
	matrix selftest_b = (1.5, 2)
	matrix selftest_V = (4, 0 \ 0, 1)
	matrix colnames selftest_b = x _cons
	matrix colnames selftest_V = x _cons
	matrix rownames selftest_V = x _cons
	ereturn post selftest_b selftest_V, obs(5)
	ereturn local cmd selftest_fit
end

set obs 5
generate x = _n
generate noise = runiform()
global SELFTEST "set by the do-file"
selftest_fit
summarize x
