noisily display "spo" "ken"
