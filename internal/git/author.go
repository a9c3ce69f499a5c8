package git

import (
	"cmp"
	"regexp"
	"strings"
	"time"
	"unicode"

	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/git/gitdir"
	"github.com/rendergate/rendergate/internal/git/signing"
)

var authorForm = regexp.MustCompile(`^\s*([^<>\s[:cntrl:]][^<>[:cntrl:]]*?)\s*<([^<>\s[:cntrl:]]+)>\s*$`)

// CheckAuthor gives the error that Prepare would, so that it can come before any work.
func CheckAuthor(author string) error {
	if author != "" && !authorForm.MatchString(author) {
		return fault.Errorf(fault.Options, `the author %q must have the form "Name <email>"`, author)
	}
	return nil
}

// people makes the author the committer too, where none is configured. An OpenPGP key's owner
// comes before both defaults, since git hosts trust a signature only from the committer.
func (d *Destination) people(override string, key signing.Key) (author, committer object.Signature, err error) {
	if err := CheckAuthor(override); err != nil {
		return author, committer, err
	}
	owner := map[string]string{"name": key.Name, "email": key.Email}
	configured := func(role, part string) string {
		value := cmp.Or(d.opts.env(strings.ToUpper("git_"+role+"_"+part)), d.config.Get(role, "", part), d.config.Get("user", "", part), owner[part])
		// These characters would end the commit's header early.
		return strings.TrimSpace(strings.Map(func(c rune) rune {
			if c == '<' || c == '>' || unicode.IsControl(c) {
				return -1
			}
			return c
		}, value))
	}
	author = object.Signature{
		Name: cmp.Or(configured("author", "name"), gitdir.DefaultName), Email: cmp.Or(configured("author", "email"), gitdir.DefaultEmail), When: time.Now(),
	}
	if parts := authorForm.FindStringSubmatch(override); parts != nil {
		author.Name, author.Email = parts[1], parts[2]
	}
	committer = object.Signature{
		Name: cmp.Or(configured("committer", "name"), author.Name), Email: cmp.Or(configured("committer", "email"), author.Email), When: author.When,
	}
	return author, committer, nil
}
