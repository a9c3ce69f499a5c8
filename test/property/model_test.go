package property_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
)

// This file says what a chart can be, and who owns each of its passwords.

// listKind is how a field holds several passwords.
type listKind int

const (
	single listKind = iota
	// named is a range that writes each item's name beside its password.
	named
	// collected is a list of items that toJson writes.
	collected
	// bare is a range that writes only passwords, so an owner is a position.
	bare
)

// layout is the text around a password. In a list, it is that of one item.
type layout struct {
	name   string
	list   listKind
	format string
}

var layouts = []layout{
	{"whole", single, "PASSWORD"},
	{"URL", single, "postgres://app:PASSWORD@HOST/shop"},
	{"INI", single, "[db]\nhost = HOST\npassword = PASSWORD"},
	{"YAML", single, "db:\n  password: PASSWORD\n  host: HOST"},
	{"JSON", single, `{"host":"HOST","password":"PASSWORD"}`},
	{"properties", single, "db.host=HOST\ndb.password=PASSWORD\ndb.port=5432"},
	{"list of lines", named, "ITEM=PASSWORD"},
	{"list of sections", named, "[ITEM]\nhost = HOST\npassword = PASSWORD"},
	{"YAML list", named, "- username: ITEM\n  password: PASSWORD"},
	{"JSON list", collected, `{"password":"PASSWORD","username":"ITEM"}`},
	{"JSON list with hosts", collected, `{"host":"HOST","password":"PASSWORD","username":"ITEM"}`},
	{"bare list", bare, "PASSWORD"},
}

// encoding is what a chart does to a draw to make it a password.
type encoding string

const (
	asDrawn encoding = "as drawn"
	encoded encoding = "base64"
	cut     encoding = "cut"
	hashed  encoding = "hashed"
)

var (
	encodings = []encoding{asDrawn, encoded, cut, hashed}
	// No ordinary word with both cases is this long, so a message that has one has a password.
	lengths = []int{23, 29, 31, 37}
)

// leak is the kind of object, other than a Secret, that a password is written to.
type leak string

const (
	noLeak      leak = ""
	toEnv       leak = "Pod"
	toConfigMap leak = "ConfigMap"
)

var leaks = []leak{toEnv, toConfigMap}

type secret struct {
	name, file string
	// underData is false for stringData.
	underData bool
}

// field is one key of a Secret, with a password or a list of them.
type field struct {
	// id never changes. It names the field's values and its leak.
	id string
	// secret is an index into the chart's.
	secret int
	key    string
	// variable holds the draw. If it is empty, the draw is written where it is used.
	variable string
	layout   layout
	encoding encoding
	length   int
	host     string
	items    []string
	enabled  bool
	readBack bool
	leak     leak
	// onlyLeaked is true if the Secret has no such key.
	onlyLeaked bool
}

type chart struct {
	secrets []secret
	fields  []field
	// checksum adds an annotation that covers the first Secret's file.
	checksum bool
	// names counts the names given out. None is used twice, so that an owner is never in doubt.
	names int
}

func (c chart) clone() chart {
	c.secrets, c.fields = slices.Clone(c.secrets), slices.Clone(c.fields)
	for i := range c.fields {
		c.fields[i].items = slices.Clone(c.fields[i].items)
	}
	return c
}

func (c *chart) newName(prefix string) string {
	c.names++
	return prefix + strconv.Itoa(c.names)
}

func pick[T any](r *rand.Rand, from []T) T { return from[r.IntN(len(from))] }

func oneIn(r *rand.Rand, n int) bool { return r.IntN(n) == 0 }

func randomChart(r *rand.Rand, enabled bool) chart {
	c := chart{checksum: oneIn(r, 3)}
	file := c.newName("file")
	for range 1 + r.IntN(2) {
		c.secrets = append(c.secrets, secret{name: c.newName("secret"), file: file, underData: oneIn(r, 2)})
	}
	for range 2 + r.IntN(2) {
		f := c.randomField(r)
		f.enabled = enabled
		c.fields = append(c.fields, f)
	}
	return c
}

// randomField is enabled and leaks nothing.
func (c *chart) randomField(r *rand.Rand) field {
	f := field{
		id: c.newName("field"), secret: r.IntN(len(c.secrets)), key: c.newName("key"), host: c.newName("host"),
		layout: pick(r, layouts), encoding: pick(r, encodings), length: pick(r, lengths), enabled: true,
	}
	switch {
	case oneIn(r, 7):
		f.layout, f.readBack, f.variable = layouts[0], true, c.newName("variable")
	case f.layout.list != single:
		f.items = []string{c.newName("user"), c.newName("user")}
	case oneIn(r, 2):
		f.variable = c.newName("variable")
	}
	return f
}

// owner is whom a password belongs to, whatever the names around it become.
type owner struct{ field, item string }

func (o owner) String() string { return fmt.Sprintf("%s[%s]", o.field, o.item) }

// place is a field of the output.
type place struct{ object, key string }

// site is all that a promotion could know a password by.
type site struct {
	// call is where the template draws it.
	call  string
	place place
	// shape is its length and encoding.
	shape string
	// order is the items of a list whose owners a promotion need not follow.
	order    string
	readBack bool
	bare     bool
}

func (c chart) placeOf(f field) place {
	if f.onlyLeaked {
		return place{f.id, leakKey}
	}
	return place{c.secrets[f.secret].name, f.key}
}

func (f field) owners() []owner {
	if f.layout.list == single {
		return []owner{{field: f.id}}
	}
	var owners []owner
	for i, item := range f.items {
		if f.layout.list == bare {
			item = strconv.Itoa(i)
		}
		owners = append(owners, owner{f.id, item})
	}
	return owners
}

// sites has each password that the chart renders.
func (c chart) sites() map[owner]site {
	sites := map[owner]site{}
	for _, f := range c.fields {
		if !f.enabled {
			continue
		}
		in := c.secrets[f.secret]
		at := site{
			call: in.file + "/" + f.variable, place: c.placeOf(f), shape: fmt.Sprint(f.encoding, f.length),
			readBack: f.readBack, bare: f.layout.list == bare,
		}
		if f.variable == "" {
			at.call = fmt.Sprint(in.file, "/", f.key, "/", in.underData)
		}
		if f.layout.list == collected {
			at.order = fmt.Sprint(f.items)
		}
		for _, o := range f.owners() {
			sites[o] = at
		}
	}
	return sites
}

func (c chart) leaks() bool {
	return slices.ContainsFunc(c.fields, func(f field) bool { return f.enabled && f.leak != noLeak })
}
