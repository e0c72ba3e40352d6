package mcpserver

// tools lists every tool. The middleware audits each with no code of its own.
func tools() []tool {
	return []tool{
		stataDoTool(),
		stataRunTool(),
		getDataInfoTool(),
		readLogTool(),
		helpTool(),
		auditHistoryTool(),
		adoPackageInstallTool(),
	}
}
