package cli

// commands lists every command, in the order that help shows them.
func commands() []command {
	return []command{
		doCommand(),
		checkCommand(),
		allowCommand(),
		historyCommand(),
		showCommand(),
		diffCommand(),
		reportCommand(),
		verifyCommand(),
		sealCommand(),
		archiveCommand(),
		whyCommand(),
		statusCommand(),
		restoreCommand(),
		replayCommand(),
		exportCommand(),
		dataInfoCommand(),
		readLogCommand(),
		docCommand(),
		initCommand(),
		serveCommand(),
		connectCommand(),
		doctorCommand(),
		jobsCommand(),
		slurmJobCommand(),
		selftestCommand(),
		versionCommand(),
		overviewCommand(),
	}
}
