// Command statamcp runs Stata do-files from a stored copy and records each run.
package main

import (
	"os"

	"github.com/statamcp/statamcp/helper/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
