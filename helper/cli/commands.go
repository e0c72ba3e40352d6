package cli

// commands lists every command, in the order that help shows them.
func commands() []command {
	return []command{
		doCommand(),
		checkCommand(),
		allowCommand(),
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
		dataInfoCommand(),
		// read-log
		// doc
		initCommand(),
		serveCommand(),
		connectCommand(),
		doctorCommand(),
		jobsCommand(),
		slurmJobCommand(),
		// selftest
		versionCommand(),
		// overview
	}
}
