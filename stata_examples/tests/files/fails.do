global SELFTEST before
assert 1 == 2
global SELFTEST after
