// Keeps the adults who reported a wage.
import delimited using "data/raw/wages.csv", varnames(1) clear
drop if missing(wage) | age < 18
generate double log_wage = ln(wage)
label variable log_wage "Log of the hourly wage"
save "data/derived/adults.dta", replace
