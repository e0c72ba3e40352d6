// statamcp do inside a run makes a run of its own, linked to its parent.
statamcp do files/parent
assert $SELFTEST_N == 5
recorded files/parent.do completed 0
assert r(N_children) == 1
