global SELFTEST before
exit `1'
global SELFTEST after
