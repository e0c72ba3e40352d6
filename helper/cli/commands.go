package cli

// commands lists every command, in the order that help shows them.
func commands() []command {
	return []command{
		doCommand(),
		// check
		// allow
		// history
		// show
		// diff
		// report
		// verify
		// seal
		// archive
		// why
		// status
		// restore
		// replay
		// export
		// data-info
		// read-log
		// doc
		initCommand(),
		serveCommand(),
		// connect
		// doctor
		// selftest
		versionCommand(),
		// overview
	}
}
