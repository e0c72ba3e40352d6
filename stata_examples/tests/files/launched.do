log close _all
clear all
statamcp do files/state
scatter x x, name(selftest)
summarize x
