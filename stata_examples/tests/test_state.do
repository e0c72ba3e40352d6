// Results, globals, data, random numbers and the folder pass in and out.
same do files/state
same run files/state
same quietly do files/state
same do files/reads_results
same do files/moves
