// Writes Table 1 for LaTeX.
use "data/derived/means.dta", clear
tempname table
file open `table' using "output/table1.tex", write text replace
file write `table' "\begin{tabular}{lrrr}" _n "Group & N & Mean log wage & S.E. \tabularnewline" _n
forvalues row = 1/2 {
	local group = cond(trained[`row'], "Trained", "Not trained")
	file write `table' "`group' & " %2.0f (n[`row']) " & " %5.3f (mean[`row']) " & " %5.3f (se[`row']) " \tabularnewline" _n
}
file write `table' "\end{tabular}" _n
file close `table'
