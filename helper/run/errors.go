package run

import (
	"context"
	"errors"
	"fmt"

	"github.com/statamcp/statamcp/audit"
)

// The types of error, as the ledger and results give them.
const (
	InvalidArguments = "invalid_arguments"
	FileNotFound     = "file_not_found"
	SecurityBlock    = "security_block"
	EvidenceError    = "evidence_error"
	StataNotStarted  = "stata_not_started"
	StataError       = "stata_error"  // the do-file gave a return code other than 0
	StataQuit        = "stata_quit"   // the do-file ended Stata itself
	StataDied        = "stata_died"   // Stata crashed or was killed
	SetupFailed      = "setup_failed" // Stata could not get ready for the do-file
	ShellUnavailable = "shell_unavailable"
	SessionLost      = "session_lost"
	TimedOut         = "timeout"
	Cancelled        = "interrupted"
	ToolError        = "tool_error"
	InternalError    = "internal_error"
)

// Error is the reason why a call did not complete.
type Error struct {
	Record audit.Error
	// Command is the one that failed. It goes to the caller, never to the ledger.
	Command  string
	Findings []Finding
}

// Errorf returns an error of one of the types above.
func Errorf(errorType, format string, args ...any) *Error {
	return &Error{Record: audit.Error{Type: errorType, Message: fmt.Sprintf(format, args...)}}
}

func (e *Error) Error() string { return e.Record.Message }

// Status is the terminal event that the error leads to.
func (e *Error) Status() audit.Status {
	switch e.Record.Type {
	case SecurityBlock:
		return audit.Blocked
	case TimedOut:
		return audit.Timeout
	case Cancelled:
		return audit.Interrupted
	}
	return audit.Failed
}

// AsError gives any error a type.
func AsError(err error) *Error {
	if typed, ok := errors.AsType[*Error](err); ok {
		return typed
	}
	switch {
	case errors.Is(err, context.Canceled):
		return Errorf(Cancelled, "the call was cancelled")
	case errors.Is(err, context.DeadlineExceeded):
		return Errorf(TimedOut, "%v", err)
	}
	return Errorf(ToolError, "%v", err)
}
