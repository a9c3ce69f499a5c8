package budget

import (
	"reflect"
	"slices"
	"strings"
	"unsafe"
)

const (
	mostAtOnce = 64 << 20
	errAtOnce  = Exceeded("one function would take more memory than the limit of 64 MiB; lower the count, or look for a value that grows without end")
	mostNested = 1_000
	errNested  = Exceeded("a value is nested deeper than the limit of 1,000; look for a loop that puts a value inside another")
	errCycle   = Exceeded("a value contains itself, so it cannot be printed, compared, copied or merged; look for a set or a merge that puts a map inside itself")

	// perItem is what one item of a list or a map takes while it is converted or merged, besides its text.
	perItem = 64
	// perSlot is what it takes in a list or a map that only holds it.
	perSlot = 16
)

// CheckPrintable refuses a value that is too much to print.
func CheckPrintable(value reflect.Value) error {
	if value.Kind() == reflect.String || !value.IsValid() || !value.CanInterface() {
		return nil
	}
	_, err := weigh(value.Interface())
	return err
}

// weigh estimates what it takes to write a value out. A part that is held twice
// counts twice, so a value can weigh far more than the memory that it has.
func weigh(value any) (float64, error) {
	var s scale
	err := s.add(value, 0)
	return float64(s.size), err
}

type scale struct {
	size int
	// open are the maps that lead to the value at hand. Only a map can be changed, so each cycle has one.
	open []unsafe.Pointer
}

func (s *scale) count(bytes, depth int) error {
	if depth > mostNested {
		return errNested
	}
	if s.size += bytes; s.size > mostAtOnce {
		return errAtOnce
	}
	return nil
}

func (s *scale) add(value any, depth int) error {
	const indentPerLevel = 2
	size, lines := perItem, 1
	switch value := value.(type) {
	case string:
		size, lines = size+len(value), lines+strings.Count(value, "\n")
	case []byte:
		size += len(value)
	}
	if err := s.count(size+lines*depth*indentPerLevel, depth); err != nil {
		return err
	}
	switch holder := reflect.ValueOf(value); holder.Kind() {
	case reflect.Slice:
		return s.addList(holder, depth+1)
	case reflect.Map:
		return s.addMap(holder, depth+1)
	case reflect.Struct, reflect.Pointer:
		return s.addFields(reflect.Indirect(holder), depth+1)
	}
	return nil
}

// addFields is for Helm's own objects, such as .Chart and .Capabilities.
func (s *scale) addFields(object reflect.Value, depth int) error {
	if object.Kind() != reflect.Struct {
		return nil
	}
	for i := range object.NumField() {
		if field := object.Field(i); field.CanInterface() {
			if err := s.add(field.Interface(), depth); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *scale) addList(list reflect.Value, depth int) error {
	if list.Type().Elem().Kind() == reflect.Uint8 {
		return nil
	}
	for i := range list.Len() {
		if err := s.add(list.Index(i).Interface(), depth); err != nil {
			return err
		}
	}
	return nil
}

func (s *scale) addMap(entries reflect.Value, depth int) error {
	if slices.Contains(s.open, entries.UnsafePointer()) {
		return errCycle
	}
	s.open = append(s.open, entries.UnsafePointer())
	for each := entries.MapRange(); each.Next(); {
		s.size += len(each.Key().String())
		if err := s.add(each.Value().Interface(), depth); err != nil {
			return err
		}
	}
	s.open = s.open[:len(s.open)-1]
	return nil
}

// addMerge follows only the keys under which both have a map, as a merge does.
// Charts merge whole contexts, which may well contain themselves elsewhere.
func (s *scale) addMerge(into, from reflect.Value, depth int) error {
	if into.Kind() != reflect.Map || from.Kind() != reflect.Map || into.Type().Key() != from.Type().Key() {
		return nil
	}
	if err := s.count(perItem*from.Len(), depth); err != nil {
		return err
	}
	for each := from.MapRange(); each.Next(); {
		if theirs := held(each.Value()); theirs.Kind() == reflect.Map {
			if err := s.addMerge(held(into.MapIndex(each.Key())), theirs, depth+1); err != nil {
				return err
			}
		}
	}
	return nil
}

// held looks through an interface.
func held(value reflect.Value) reflect.Value {
	if value.Kind() == reflect.Interface {
		return value.Elem()
	}
	return value
}

// ownSize leaves out what a list or a map holds.
func ownSize(value reflect.Value) int {
	switch value = held(value); value.Kind() {
	case reflect.String:
		return value.Len()
	case reflect.Slice:
		return value.Len() * int(value.Type().Elem().Size())
	case reflect.Map:
		return perItem + perSlot*value.Len()
	}
	return 0
}
