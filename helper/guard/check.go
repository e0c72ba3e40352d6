package guard

// State is what code leaves behind in a Stata session. It is immutable.
type State struct{}

// Check follows the code that a request would run.
func Check(request Request) Report { return Report{State: request.State} }
