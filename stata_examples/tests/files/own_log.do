capture log close
quietly log using own.log, text replace
display "in the user's " "log"
quietly log close
