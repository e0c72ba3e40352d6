// What runs is the ado-file that was stored, not the one that Stata had loaded.
foreach edition in first second {
	file open reload using selftest_tool.ado, write text replace
	file write reload "program selftest_tool" _n "global SELFTEST `edition'" _n "end" _n
	file close reload
	capture noisily statamcp do files/destroys selftest_tool
	assert "$SELFTEST" == "`edition'"
}
