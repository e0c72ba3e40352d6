package process

// Windows keeps a dead parent's number, which a younger process may have.
func couldBeParent(parent, child Info) bool { return parent.ID.Start <= child.ID.Start }

func adopted(Info) bool { return false }
