shell echo yes> from_shell.txt
confirm file from_shell.txt
