// A run can be looked up, its log is kept, and the evidence verifies.
statamcp do files/state
assert r(N) == 5 & e(N) == 5
recorded files/state.do completed 0
assert "`r(snapshot_state)'" == "verified" & r(log_complete) == 1
local id `r(run_id)'

statamcp history, limit(1)
assert "`r(runs)'" == "`id'"
statamcp verify
assert r(ok) == 1
capture statamcp history, no_such_option
assert _rc == 198
