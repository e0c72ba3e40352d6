* A first audited run:  statamcp do hello.do
clear
set obs 5
generate income = _n * 1000
summarize income
display "The mean income is " r(mean)
