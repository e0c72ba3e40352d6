error 459
