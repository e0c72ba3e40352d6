// The do-file that a launched Stata starts on. The helper sets the local
// own_log above this text.

set more off
if `"`macval(own_log)'"' != "" {
	quietly log using `"`macval(own_log)'"', text name(statamcp_launch)
}
// First on the adopath, so that the ado and the helper are of one version.
local channel : environment STATAMCP_CHANNEL
global S_ADO `"`"`macval(channel)'"';$S_ADO"'
capture program drop statamcp
capture noisily statamcp _serve
exit, clear STATA
