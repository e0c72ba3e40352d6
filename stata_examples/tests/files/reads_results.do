display "r(before) is " r(before)
