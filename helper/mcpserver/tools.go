package mcpserver

// tools lists every tool. The middleware audits each with no code of its own.
func tools() []tool {
	return []tool{
		stataDoTool(),
		stataRunTool(),
		getDataInfoTool(),
		// read_log
		// help
		// audit_history
		// ado_package_install
	}
}
