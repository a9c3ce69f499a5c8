package property_test

import (
	"encoding/base64"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/rendergate/rendergate/internal/object"
)

// This file judges a promotion by its output alone. It never opens the lock.

// record is a password that has been committed, and where it last was.
type record struct {
	password string
	site     site
	idle     bool
}

// history has every password that a promotion is bound to keep.
type history map[owner]record

// isHarmless reports whether the rules leave no reason to refuse the world. False means only that they might.
func (h history) isHarmless(w world, policy string) bool {
	sites := w.sites()
	if (policy == refuse && len(sites) > 0) || (policy != plain && w.leaks()) {
		return false
	}
	entering, leaving := false, false
	for o, now := range sites {
		was, known := h[o]
		if known && !was.isEasyToFollowTo(now) {
			return false
		}
		if known && !was.idle {
			continue
		}
		entering = true
		if live := w.live[now.place]; live != "" && live != w.committed[now.place] {
			return false
		}
	}
	for o, was := range h {
		_, stays := sites[o]
		leaving = leaving || (!stays && !was.idle)
	}
	return !entering || !leaving
}

// isEasyToFollowTo holds if the password keeps its shape, and its call or its place.
func (r record) isEasyToFollowTo(now site) bool {
	was := r.site
	switch {
	case r.idle || was.shape != now.shape || was.order != now.order:
		return was == now
	case was.readBack:
		// While the cluster supplies it, no call draws it.
		return was.place == now.place
	default:
		return was.place == now.place || was.call == now.call
	}
}

// isLostAt holds for an idle password that comes back with nothing left to know it by.
func (r record) isLostAt(now site) bool {
	was := r.site
	switch {
	case !r.idle || was == now:
		return false
	case was.bare:
		return true
	default:
		return was.place != now.place && (was.call != now.call || was.shape != now.shape || was.readBack)
	}
}

// follow takes in a promotion's passwords, and gives how many came back from being idle.
func (h history) follow(sites map[owner]site, passwords map[owner]string) (returned int, err error) {
	for o, was := range h {
		now, present := sites[o]
		switch {
		case !present:
			was.idle = true
		case passwords[o] == was.password:
			if was.idle {
				returned++
			}
			// The cluster can keep a password whose template has changed its shape.
			now.shape = was.site.shape
			was = record{password: was.password, site: now}
		case was.isLostAt(now):
			was = record{password: passwords[o], site: now}
		default:
			return 0, fmt.Errorf("the password of %s went from %s to %s", o, was.password, passwords[o])
		}
		h[o] = was
	}
	for o, now := range sites {
		if _, known := h[o]; !known {
			h[o] = record{password: passwords[o], site: now}
		}
	}
	return returned, h.checkNoneIsShared()
}

func (h history) checkNoneIsShared() error {
	owners := map[string]owner{}
	for o, r := range h {
		if other, taken := owners[r.password]; taken {
			return fmt.Errorf("%s and %s have had the same password", o, other)
		}
		owners[r.password] = o
	}
	return nil
}

// contentOf gives the text of each field that can hold a password: those in Secrets, and all of them.
func contentOf(objects []*object.Object) (inSecrets, all map[place]string) {
	inSecrets, all = map[place]string{}, map[place]string{}
	for _, o := range objects {
		fields := o.Fields()
		switch o.Kind {
		case "Secret":
			for key, text := range object.SecretData(fields) {
				inSecrets[place{o.Name, key}], all[place{o.Name, key}] = text, text
			}
		case string(toConfigMap):
			all[place{o.Name, leakKey}] = object.Text(fields, "data", leakKey)
		case string(toEnv):
			container := object.List(fields, "spec", "containers")[0].(map[string]any)
			variable := object.List(container, "env")[0].(map[string]any)
			all[place{o.Name, leakKey}] = object.Text(variable, "value")
		}
	}
	return inSecrets, all
}

// passwordsOf finds each owner's password by the text that the chart puts around it.
func passwordsOf(c chart, content map[place]string) (map[owner]string, error) {
	passwords := map[owner]string{}
	for _, f := range c.fields {
		if !f.enabled {
			continue
		}
		pattern := strings.NewReplacer("PASSWORD", `(?P<password>[A-Za-z0-9+/=]{16,})`, "ITEM", `(?P<item>user\d+)`, "HOST", f.host)
		around := regexp.MustCompile(pattern.Replace(regexp.QuoteMeta(f.layout.format)))
		text, owners := content[c.placeOf(f)], f.owners()
		matches := around.FindAllStringSubmatch(text, -1)
		if len(matches) != len(owners) {
			return nil, fmt.Errorf("wanted the passwords of %v in %q", owners, text)
		}
		for i, match := range matches {
			if item := around.SubexpIndex("item"); item >= 0 && match[item] != owners[i].item {
				return nil, fmt.Errorf("wanted %v, in that order, in %q", owners, text)
			}
			passwords[owners[i]] = match[around.SubexpIndex("password")]
		}
	}
	return passwords, nil
}

// spellings gives a password and the draw that it encodes, in clear and in base64 at each alignment.
func spellings(password string) []string {
	var all []string
	for _, text := range []string{password, object.Decoded(password)} {
		all = append(all, text)
		for skip := range 3 {
			rest := text[skip:]
			all = append(all, base64.StdEncoding.EncodeToString([]byte(rest[:len(rest)/3*3])))
		}
	}
	return all
}

// checkAbsent fails if text has a password that was ever committed.
func checkAbsent(where, text string, passwords []string) error {
	for _, password := range passwords {
		for _, spelling := range spellings(password) {
			if at := strings.Index(text, spelling); at >= 0 {
				return fmt.Errorf("%s has the password %s: %q", where, password, text[max(0, at-200):at+len(spelling)])
			}
		}
	}
	return nil
}

var word = regexp.MustCompile(`[A-Za-z0-9]+`)

// checkNoDraw finds the passwords of a refused promotion, which no output tells us.
func checkNoDraw(where, text string) error {
	for _, w := range word.FindAllString(text, -1) {
		bothCases := w != strings.ToLower(w) && w != strings.ToUpper(w)
		if bothCases && (slices.Contains(lengths, len(w)) || len(w) == 64) {
			return fmt.Errorf("%s has %s, which looks like a password:\n%s", where, w, text)
		}
	}
	return nil
}
