// answer "question" "value"
//
// Adds a line to the report.
program answer
	version 14
	tempname out
	quietly file open `out' using answers.txt, write text append
	file write `out' `"`1': `2'"' _n
	file close `out'
end
