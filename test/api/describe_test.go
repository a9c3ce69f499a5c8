package api

import (
	"fmt"
	"go/types"
	"reflect"
	"slices"
	"strings"
)

// surface is what another module sees of some packages, one fact to a line.
//
// That module cannot name an internal type, so neither do the lines: such a type
// may move or be renamed. Its members are listed under the way to reach them,
// such as "kustomize.Stage.Source.result0.Files".
type surface struct {
	lines []string
	// public has the name that a type is exported under, which may be an alias.
	public map[types.Type]string
}

func describe(packages []*types.Package) []string {
	s := &surface{public: map[types.Type]string{}}
	exported := map[string]types.Object{}
	for _, pkg := range packages {
		for _, name := range pkg.Scope().Names() {
			object := pkg.Scope().Lookup(name)
			if !object.Exported() {
				continue
			}
			exported[pkg.Name()+"."+name] = object
			if _, isType := object.(*types.TypeName); isType {
				s.public[types.Unalias(object.Type())] = pkg.Name() + "." + name
			}
		}
	}
	for name, object := range exported {
		switch object := object.(type) {
		case *types.Const:
			s.add("%s const %s = %s", name, s.spell(object.Type()), object.Val().ExactString())
		case *types.Var:
			s.add("%s var %s", name, s.spell(object.Type()))
		case *types.Func:
			s.function(route{path: name}, object.Signature())
		case *types.TypeName:
			s.add("%s type %s", name, s.spell(object.Type().Underlying()))
			s.members(route{path: name}, object.Type())
		}
	}
	return s.lines
}

// route is how a caller comes by a value.
type route struct {
	path string
	// isArgument is true for a value that the caller fills in, so only its fields count.
	isArgument bool
	// through holds the internal types on the way, so that a cycle ends.
	through []types.Type
}

func (r route) to(name string) route {
	r.path += "." + name
	return r
}

func (s *surface) add(format string, args ...any) {
	s.lines = append(s.lines, strings.TrimSpace(fmt.Sprintf(format, args...)))
}

func (s *surface) function(at route, signature *types.Signature) {
	s.add("%s %s", at.path, s.spell(signature))
	for i := range signature.Params().Len() {
		argument := at.to(fmt.Sprint("argument", i))
		argument.isArgument = true
		s.follow(argument, signature.Params().At(i).Type())
	}
	for i := range signature.Results().Len() {
		s.follow(at.to(fmt.Sprint("result", i)), signature.Results().At(i).Type())
	}
}

func (s *surface) members(at route, t types.Type) {
	if structure, isStruct := t.Underlying().(*types.Struct); isStruct {
		for i := range structure.NumFields() {
			s.field(at, structure.Field(i), reflect.StructTag(structure.Tag(i)))
		}
	}
	if at.isArgument {
		return
	}
	for method := range types.NewMethodSet(types.NewPointer(t)).Methods() {
		if method.Obj().Exported() {
			s.function(at.to(method.Obj().Name()), method.Type().(*types.Signature))
		}
	}
	for method := range types.NewMethodSet(t).Methods() {
		if method.Obj().Exported() {
			s.add("%s needs no pointer", at.to(method.Obj().Name()).path)
		}
	}
}

func (s *surface) field(owner route, field *types.Var, tag reflect.StructTag) {
	if !field.Exported() {
		return
	}
	at := owner.to(field.Name())
	kind, json := "field", ""
	if field.Embedded() {
		kind = "embedded"
	}
	if name, isTagged := tag.Lookup("json"); isTagged {
		json = fmt.Sprintf("json:%q", name)
	}
	s.add("%s %s %s %s", at.path, kind, s.spell(field.Type()), json)
	s.follow(at, field.Type())
}

// follow lists the members of the internal types that t is made of.
func (s *surface) follow(at route, t types.Type) {
	switch t := types.Unalias(t).(type) {
	case *types.Map:
		s.follow(at.to("key"), t.Key())
		s.follow(at, t.Elem())
	case interface{ Elem() types.Type }:
		s.follow(at, t.Elem())
	case *types.Named:
		if s.isInternal(t) && !slices.Contains(at.through, types.Type(t)) {
			at.through = append(slices.Clip(at.through), t)
			s.members(at, t)
		}
	}
}

func (s *surface) isInternal(t *types.Named) bool {
	pkg := t.Obj().Pkg()
	return s.public[t] == "" && pkg != nil && strings.HasPrefix(pkg.Path(), module)
}

// spell writes a type without parameter names, and an internal one as "~" and its kind.
func (s *surface) spell(t types.Type) string {
	t = types.Unalias(t)
	if name := s.public[t]; name != "" {
		return name
	}
	switch t := t.(type) {
	case *types.Named:
		if s.isInternal(t) {
			return "~" + s.spell(t.Underlying())
		}
	case *types.Struct:
		return "struct"
	case *types.Interface:
		if t.Empty() {
			return "any"
		}
		return "interface"
	case *types.Pointer:
		return "*" + s.spell(t.Elem())
	case *types.Slice:
		return "[]" + s.spell(t.Elem())
	case *types.Map:
		return "map[" + s.spell(t.Key()) + "]" + s.spell(t.Elem())
	case *types.Signature:
		return "func" + s.spellAll(t.Params(), t.Variadic()) + " " + s.spellAll(t.Results(), false)
	}
	return t.String()
}

func (s *surface) spellAll(tuple *types.Tuple, isVariadic bool) string {
	var spelt []string
	for variable := range tuple.Variables() {
		spelt = append(spelt, s.spell(variable.Type()))
	}
	if isVariadic {
		last := len(spelt) - 1
		spelt[last] = "..." + strings.TrimPrefix(spelt[last], "[]")
	}
	return "(" + strings.Join(spelt, ", ") + ")"
}
