package stata

import (
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"
	"unicode/utf16"
	"unsafe"

	"golang.org/x/sys/windows"
)

const procThreadAttributeJobList = 0x0002000D // PROC_THREAD_ATTRIBUTE_JOB_LIST

// tree is a job object that holds Stata and all it starts. Windows ends its
// members when our handle closes, which it does however we end.
type tree struct {
	pid   int
	stata windows.Handle

	mu  sync.Mutex
	job windows.Handle // 0 once closed
}

func startTree(cmd *exec.Cmd, output *os.File) (*tree, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, os.NewSyscallError("CreateJobObject", err)
	}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	if _, err := windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation, uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits))); err != nil {
		_ = windows.CloseHandle(job)
		return nil, os.NewSyscallError("SetInformationJobObject", err)
	}
	started, err := createInJob(cmd, output, job)
	if err != nil {
		_ = windows.CloseHandle(job)
		return nil, err
	}
	_ = windows.CloseHandle(started.Thread)
	return &tree{pid: int(started.ProcessId), stata: started.Process, job: job}, nil
}

// createInJob does what os/exec cannot: the process is a member of the job from
// its first moment, so there is no time at which it could be left behind.
func createInJob(cmd *exec.Cmd, output *os.File, job windows.Handle) (*windows.ProcessInformation, error) {
	null, err := os.Open(os.DevNull)
	if err != nil {
		return nil, err
	}
	defer null.Close()
	inherited := []windows.Handle{windows.Handle(null.Fd()), windows.Handle(output.Fd())}
	for _, handle := range inherited {
		if err := windows.SetHandleInformation(handle, windows.HANDLE_FLAG_INHERIT, windows.HANDLE_FLAG_INHERIT); err != nil {
			return nil, os.NewSyscallError("SetHandleInformation", err)
		}
	}
	attributes, err := windows.NewProcThreadAttributeList(2)
	if err != nil {
		return nil, err
	}
	defer attributes.Delete()
	for attribute, handles := range map[uintptr][]windows.Handle{
		windows.PROC_THREAD_ATTRIBUTE_HANDLE_LIST: inherited,
		procThreadAttributeJobList:                {job},
	} {
		if err := attributes.Update(attribute, unsafe.Pointer(&handles[0]), uintptr(len(handles))*unsafe.Sizeof(job)); err != nil {
			return nil, os.NewSyscallError("UpdateProcThreadAttribute", err)
		}
	}
	startup := windows.StartupInfoEx{
		StartupInfo: windows.StartupInfo{
			Cb:         uint32(unsafe.Sizeof(windows.StartupInfoEx{})),
			Flags:      windows.STARTF_USESTDHANDLES | windows.STARTF_USESHOWWINDOW,
			ShowWindow: windows.SW_SHOWMINNOACTIVE,
			StdInput:   inherited[0], StdOutput: inherited[1], StdErr: inherited[1],
		},
		ProcThreadAttributeList: attributes.List(),
	}

	// The arguments already carry the quotes that Stata needs.
	line, err := windows.UTF16PtrFromString(`"` + cmd.Path + `" ` + strings.Join(cmd.Args[1:], " "))
	if err != nil {
		return nil, err
	}
	dir, err := windows.UTF16PtrFromString(cmd.Dir)
	if err != nil {
		return nil, err
	}
	env := utf16.Encode([]rune(strings.Join(cmd.Environ(), "\x00") + "\x00\x00"))
	const flags = windows.CREATE_UNICODE_ENVIRONMENT | windows.EXTENDED_STARTUPINFO_PRESENT |
		windows.CREATE_NEW_PROCESS_GROUP | windows.CREATE_NO_WINDOW
	var started windows.ProcessInformation
	err = windows.CreateProcess(nil, line, nil, nil, true, flags, &env[0], dir, &startup.StartupInfo, &started)
	return &started, os.NewSyscallError("CreateProcess", err)
}

func (t *tree) wait() (crashed bool) {
	_, _ = windows.WaitForSingleObject(t.stata, windows.INFINITE)
	var status uint32
	crashed = windows.GetExitCodeProcess(t.stata, &status) != nil || status != 0
	_ = windows.CloseHandle(t.stata)
	t.kill()
	t.mu.Lock()
	defer t.mu.Unlock()
	// A process holds its working directory until it is quite gone.
	for deadline := time.Now().Add(stopGrace); t.hasMembers() && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
	}
	_ = windows.CloseHandle(t.job)
	t.job = 0
	return crashed
}

func (t *tree) kill() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.job != 0 {
		_ = windows.TerminateJobObject(t.job, 1)
	}
}

func (t *tree) hasMembers() bool {
	var accounting struct { // JOBOBJECT_BASIC_ACCOUNTING_INFORMATION
		_      [4]int64
		_, _   uint32
		active uint32
		_      uint32
	}
	err := windows.QueryInformationJobObject(t.job, windows.JobObjectBasicAccountingInformation, uintptr(unsafe.Pointer(&accounting)), uint32(unsafe.Sizeof(accounting)), nil)
	return err == nil && accounting.active > 0
}
