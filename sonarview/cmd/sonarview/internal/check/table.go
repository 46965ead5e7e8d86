package check

import (
	"bytes"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/sonarview-go/sonarsign/sonarview/internal/jsonpath"
)

// decode returns nil unless data is JSON. Numbers keep their digits.
func decode(data []byte) (value any) {
	d := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(data, []byte("\uFEFF"))))
	d.UseNumber()
	if d.Decode(&value) != nil {
		return nil
	}
	return value
}

// table lays several JSON objects of one kind side by side: replies of one
// route, or the items of a list.
type table struct {
	fields []*field
	rows   int
	// exact is set for a delivery, whose names must match letter for letter.
	exact bool
	// unsure is set if the rows may come from the wrong list.
	unsure bool
}

// field is one path in a table.
type field struct {
	path   string
	values []any // by row; nil if absent or null
	taken  bool  // by a key of the profile
}

// The limits keep a strange reply from costing much time or output.
const (
	maxRows   = 1000
	maxFields = 300
	maxDepth  = 12
)

func newTable(rows ...any) *table {
	rows = rows[:min(len(rows), maxRows)]
	t := &table{rows: len(rows)}
	byPath := make(map[string]*field)
	var add func(row int, prefix string, value any)
	add = func(row int, prefix string, value any) {
		object, _ := value.(map[string]any)
		for _, name := range slices.Sorted(maps.Keys(object)) {
			path := prefix + name
			if byPath[path] == nil {
				if !isName(name) || len(t.fields) == maxFields || strings.Count(path, ".") == maxDepth {
					continue
				}
				byPath[path] = &field{path: path, values: make([]any, len(rows))}
				t.fields = append(t.fields, byPath[path])
			}
			byPath[path].values[row] = object[name]
			add(row, path+".", object[name])
		}
	}
	for i, row := range rows {
		if _, isList := row.([]any); isList && len(rows) == 1 {
			t.fields = append(t.fields, &field{path: jsonpath.Whole, values: rows})
		}
		add(i, "", row)
	}
	return t
}

var namePattern = regexp.MustCompile(`^[_$@]*\pL[\pL_ -]{0,40}(\d{1,4}[\pL_-]{0,20}){0,2}$`)

// isName tells the name of a field from data that an object has as its keys,
// such as e-mail addresses or secrets.
func isName(name string) bool { return namePattern.MatchString(name) && jsonpath.Valid(name) }

// at returns the field that the SDK reads for path, or nil.
func (t *table) at(path string) *field {
	found := keep(t.fields, func(f *field) bool { return f.path == path })
	if len(found) == 0 && !t.exact {
		found = keep(t.fields, func(f *field) bool { return samePath(f.path, path) })
	}
	return only(found)
}

// blank reports whether path is there but has no value in any row. As in the
// SDK, all that lies under a null is null.
func (t *table) blank(path string) bool {
	if f := t.at(path); f != nil {
		return f.scalar() && !f.filled()
	}
	dot := strings.LastIndex(path, ".")
	return dot > 0 && t.blank(path[:dot])
}

func samePath(a, b string) bool {
	return slices.EqualFunc(strings.Split(a, "."), strings.Split(b, "."), jsonpath.SameName)
}

// items lays out the items of the lists in the given fields.
func items(lists ...*field) *table {
	var rows []any
	for _, list := range lists {
		for _, value := range list.values {
			array, _ := value.([]any)
			rows = append(rows, array...)
		}
	}
	return newTable(rows...)
}

// text returns a row's string or number, and "" for any other type or no field.
func (f *field) text(row int) string {
	if f == nil || row < 0 || row >= len(f.values) {
		return ""
	}
	switch value := f.values[row].(type) {
	case string:
		return value
	case json.Number:
		return value.String()
	}
	return ""
}

// texts returns each different text that is not empty.
func (f *field) texts() []string {
	if f == nil {
		return nil
	}
	var texts []string
	for row := range f.values {
		if text := f.text(row); text != "" && !slices.Contains(texts, text) {
			texts = append(texts, text)
		}
	}
	return texts
}

// has reports whether some row has that text.
func (f *field) has(text string) bool { return slices.Contains(f.texts(), text) }

// all reports whether the field has text, and each text passes the test.
func (f *field) all(test func(string) bool) bool {
	texts := f.texts()
	return len(texts) > 0 && f.scalar() && !slices.ContainsFunc(texts, func(s string) bool { return !test(s) })
}

// scalar reports whether each row has a string, a number or nothing.
func (f *field) scalar() bool {
	return !slices.ContainsFunc(f.values, func(value any) bool {
		return !slices.Contains([]string{"text", "number", "null"}, typeName(value))
	})
}

func (f *field) filled() bool { return f.scalar() && len(f.texts()) > 0 }

// unique reports whether each row has a text that no other has.
func (f *field) unique() bool { return len(f.texts()) == len(f.values) }

// varies reports whether the field tells some rows apart.
func (f *field) varies() bool {
	for row := range f.values {
		if f.text(row) != f.text(0) {
			return true
		}
	}
	return false
}

// list reports whether the field is a list, which may be empty, of objects.
func (f *field) list() bool {
	found := false
	for _, value := range f.values {
		array, ok := value.([]any)
		if !ok && value != nil || len(array) > 0 && !slices.ContainsFunc(array, isObject) {
			return false
		}
		found = found || ok
	}
	return found
}

func isObject(value any) bool { return typeName(value) == "object" }

// parent returns the path of the object that holds the field, with its final dot.
func (f *field) parent() string { return f.path[:strings.LastIndex(f.path, ".")+1] }

func (f *field) named(name string) bool { return samePath(f.path, f.parent()+name) }

func keep(fields []*field, test func(*field) bool) []*field {
	return slices.DeleteFunc(slices.Clone(fields), func(f *field) bool { return !test(f) })
}

// only returns the field if there is exactly one.
func only(fields []*field) *field {
	if len(fields) != 1 {
		return nil
	}
	return fields[0]
}
