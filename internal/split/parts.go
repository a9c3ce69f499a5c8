package split

import "slices"

// group is objects that are always built together.
type group struct {
	objects []*object
	guests  []*group
	// isGuest is true if another group needs it, and isPlaced once a part gives its output.
	isGuest, isPlaced bool
}

// part is one build.
type part struct {
	// owned are the groups whose output is taken from it. present has their guests too.
	owned, present map[*group]bool
	pieces         map[*piece]bool
	// These count what it holds.
	ownedObjects, objects, folders int
}

func newPart() *part {
	return &part{owned: map[*group]bool{}, present: map[*group]bool{}, pieces: map[*piece]bool{}, folders: 1}
}

func (t *tree) groups() []*group {
	var groups []*group
	for _, o := range t.objects {
		root := o.root()
		if root.group == nil {
			root.group = &group{}
			groups = append(groups, root.group)
		}
		o.group = root.group
		o.group.objects = append(o.group.objects, o)
	}
	names := newDirectory(t.objects)
	for _, g := range groups {
		known := map[*group]bool{g: true}
		for _, o := range g.objects {
			for _, guest := range names.guestsOf(o) {
				if !known[guest.group] {
					known[guest.group], guest.group.isGuest = true, true
					g.guests = append(g.guests, guest.group)
				}
			}
		}
	}
	return groups
}

// divide gives each group to one part, next to what it refers to, so that few are built twice.
func (t *tree) divide(size int) []*part {
	groups := t.groups()
	referrers := slices.DeleteFunc(slices.Clone(groups), func(g *group) bool { return g.isGuest })
	parts := []*part{newPart()}
	var place func(g *group)
	place = func(g *group) {
		if g.isPlaced {
			return
		}
		if parts[len(parts)-1].ownedObjects >= size {
			parts = append(parts, newPart())
		}
		parts[len(parts)-1].own(g)
		for _, guest := range g.guests {
			place(guest)
		}
	}
	for _, g := range slices.Concat(referrers, groups) {
		place(g)
	}
	t.placeIdlePieces(parts)
	return parts
}

// placeIdlePieces has Kustomize read what concerns no object, since that can still be wrong.
func (t *tree) placeIdlePieces(parts []*part) {
	used := map[*piece]bool{}
	for _, p := range parts {
		for item := range p.pieces {
			used[item] = true
		}
	}
	for _, item := range t.pieces {
		if !used[item] {
			parts[0].take(item)
		}
	}
}

func (p *part) own(g *group) {
	g.isPlaced, p.owned[g] = true, true
	p.ownedObjects += len(g.objects)
	p.admit(g)
	for _, guest := range g.guests {
		p.admit(guest)
	}
}

func (p *part) admit(g *group) {
	if p.present[g] {
		return
	}
	p.present[g] = true
	p.objects += len(g.objects)
	for _, o := range g.objects {
		for _, item := range o.pieces {
			p.take(item)
		}
	}
}

// take also takes the folders that lead to the piece.
func (p *part) take(item *piece) {
	p.pieces[item] = true
	for entry := item.in.entry; entry != nil && !p.pieces[entry]; entry = entry.in.entry {
		p.pieces[entry] = true
		p.folders++
	}
}

func (t *tree) isCheaperIn(parts []*part) bool {
	whole := newPart()
	for _, item := range t.pieces {
		whole.take(item)
	}
	whole.objects = len(t.objects)
	total := 0
	for _, p := range parts {
		total += p.cost()
	}
	return total < whole.cost()
}

// cost is a rough figure, whose unit is the time that a build spends on one pair of objects.
func (p *part) cost() int {
	const perObject, perFolder = 100, 100
	return p.objects*p.objects + perObject*p.objects + perFolder*p.folders
}
