package process

import (
	"path/filepath"
	"unsafe"

	"golang.org/x/sys/windows"
)

// Lookup describes the living process with this number.
func Lookup(pid int) (Info, bool) {
	const stillActive = 259
	handle, err := windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION, false, uint32(pid))
	if err != nil {
		return Info{}, false
	}
	defer windows.CloseHandle(handle)
	var created, exited, kernel, user windows.Filetime
	var basic windows.PROCESS_BASIC_INFORMATION
	if windows.GetProcessTimes(handle, &created, &exited, &kernel, &user) != nil ||
		windows.NtQueryInformationProcess(handle, windows.ProcessBasicInformation,
			unsafe.Pointer(&basic), uint32(unsafe.Sizeof(basic)), nil) != nil ||
		basic.ExitStatus != stillActive {
		return Info{}, false
	}
	return Info{
		ID:     ID{PID: pid, Start: created.Nanoseconds() / 1000},
		Parent: int(basic.InheritedFromUniqueProcessId),
		Name:   filepath.Base(executable(pid)),
	}, true
}

func executable(pid int) string {
	handle, err := windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION, false, uint32(pid))
	if err != nil {
		return ""
	}
	defer windows.CloseHandle(handle)
	path := make([]uint16, windows.MAX_LONG_PATH)
	size := uint32(len(path))
	if windows.QueryFullProcessImageName(handle, 0, &path[0], &size) != nil {
		return ""
	}
	return windows.UTF16ToString(path[:size])
}
