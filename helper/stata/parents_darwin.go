package stata

import "golang.org/x/sys/unix"

const zombie = 5 // SZOMB in sys/proc.h

// liveParents maps each process that has not ended to its parent.
func liveParents() map[int]int {
	processes, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	parents := make(map[int]int, len(processes))
	for i := range processes {
		if p := &processes[i]; p.Proc.P_stat != zombie {
			parents[int(p.Proc.P_pid)] = int(p.Eproc.Ppid)
		}
	}
	return parents
}

func isLive(pid int) bool {
	p, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	return err == nil && p.Proc.P_stat != zombie
}
