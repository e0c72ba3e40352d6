// What this Stata is, and whether it starts programs in batch mode.

answer "Stata" "`c(stata_version)' of `c(born_date)', SE `c(SE)', MP `c(MP)'"
answer "system" "`c(os)', `c(machine_type)' `c(console)'"
capture do files/starts_program
answer "shell works in `c(mode)' mode" `"`=cond(_rc, "no", "yes")'"'

if c(os) == "Windows" {
	log using skipped.txt, text replace name(question)
	quietly shell exit
	log close question
	answer "a quiet shell that is skipped leaves a notice" `"`=cond(strpos(fileread("skipped.txt"), "request " + "ignored"), "yes", "no")'"'
}
