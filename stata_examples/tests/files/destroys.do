// Runs the command that it is given, and then fails.
`0'
exit 459
