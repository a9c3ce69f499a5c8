package git

import "strings"

// Trailer gives the value of the commit's last trailer with this key, or "".
func (r *Revision) Trailer(key string) string {
	c, err := r.snapshot.Store.Commit(r.snapshot.ID)
	if err != nil {
		return ""
	}
	values := trailers(c.Message, key)
	if len(values) == 0 {
		return ""
	}
	return values[len(values)-1]
}

// trailers gives the values of a key in a message's last paragraph, unless that is its subject.
func trailers(message, key string) []string {
	paragraphs := strings.Split(strings.TrimSpace(strings.ReplaceAll(message, "\r\n", "\n")), "\n\n")
	if len(paragraphs) == 1 {
		return nil
	}
	var values []string
	for line := range strings.SplitSeq(paragraphs[len(paragraphs)-1], "\n") {
		if name, value, ok := strings.Cut(line, ":"); ok && strings.EqualFold(name, key) {
			values = append(values, strings.TrimSpace(value))
		}
	}
	return values
}
