statamcp do files/state
global SELFTEST_N = r(N)
