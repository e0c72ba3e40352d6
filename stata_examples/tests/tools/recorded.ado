// recorded file status rc
//
// Fails unless the newest run is of that file and ended in that way.
program recorded
	version 14
	args file status rc
	quietly statamcp show last
	if "`r(file)' `r(status)' `r(return_code)'" != "`file' `status' `rc'" {
		display as error "expected `file' `status' `rc', but the record has `r(file)' `r(status)' `r(return_code)'"
		exit 9
	}
end
