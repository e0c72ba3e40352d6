//go:build faults

package durable

import (
	"io/fs"
	"os"
	"strconv"
	"sync/atomic"
	"syscall"
)

var steps atomic.Int64

// step fails the operations that STATAMCP_FAULT selects: a number picks that
// step of this process, a name such as "link" picks every step of that kind.
// Each injected fault is named in the file STATAMCP_FAULT_LOG.
func step(kind, path string, op func() error) error {
	number := strconv.FormatInt(steps.Add(1), 10)
	if fault := os.Getenv("STATAMCP_FAULT"); fault != number && fault != kind {
		return op()
	}
	if err := os.WriteFile(os.Getenv("STATAMCP_FAULT_LOG"), []byte(kind+" "+path+"\n"), 0o600); err != nil {
		return err
	}
	return &fs.PathError{Op: kind, Path: path, Err: syscall.EIO}
}
