// Arguments reach the do-file as they do with do, and .do may be left off.
same do files/arguments.do
same do files/arguments one 2 three
same do "files/arguments" "two words" "" "a, b"
same do files/arguments `"say "no""' it's 100% "'single'"
same run files/arguments quiet
recorded files/arguments.do completed 0
