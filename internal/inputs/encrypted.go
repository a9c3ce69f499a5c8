package inputs

// InClear is the name under which Request.Replaced holds the plain text of an encrypted input.
// The stage may also pass the same file on as it is.
func InClear(name string) string { return name + "\x00in clear" }
