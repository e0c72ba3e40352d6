// A do-file that closes every log is recorded, with its log marked incomplete.
capture noisily statamcp do files/destroys log close _all
local rc = _rc
log using test_closed_log.log, text append name(selftest)
assert `rc' == 459
recorded files/destroys.do failed 459
assert r(log_complete) == 0
