// The outcome is recorded whatever the do-file drops, closes or moves.
local here = c(pwd)
local adopath : copy global S_ADO
local plus = c(sysdir_plus)
foreach command in "clear all" "program drop _all" "discard" "macro drop _all" "file close _all" "cd files" "global S_ADO BASE" "sysdir set PLUS files" {
	capture noisily statamcp do files/destroys `command'
	local rc = _rc
	cd `"`macval(here)'"'
	global S_ADO : copy local adopath
	sysdir set PLUS `"`macval(plus)'"'
	assert `rc' == 459
	recorded files/destroys.do failed 459
}
