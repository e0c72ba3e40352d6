package process

import "golang.org/x/sys/unix"

// Lookup describes the living process with this number.
func Lookup(pid int) (Info, bool) {
	const zombie = 5 // SZOMB in sys/proc.h
	proc, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil || pid == 0 || proc.Proc.P_stat == zombie {
		return Info{}, false
	}
	return Info{
		ID:     ID{PID: pid, Start: proc.Proc.P_starttime.Nano() / 1000},
		Parent: int(proc.Eproc.Ppid),
		Name:   unix.ByteSliceToString(proc.Proc.P_comm[:]),
	}, true
}

// executable reads kern.procargs2: a 32-bit argument count, then the path.
func executable(pid int) string {
	raw, err := unix.SysctlRaw("kern.procargs2", pid)
	if err != nil || len(raw) < 4 {
		return ""
	}
	return unix.ByteSliceToString(raw[4:])
}
