package sonarview

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

// checkedReply is a reply of assumed shape. encoding/json leaves an absent
// field at its zero value, so each one checks itself once decoded.
type checkedReply interface{ check() *misfit }

// misfit is a broken assumption. Its field is a dotted path, with no indexes.
type misfit struct{ field, problem string }

func missing(field string) *misfit { return &misfit{field, "is missing or empty"} }

// in returns the error for m in the given reply, or nil if m is.
func (m *misfit) in(route string, reply []byte) error {
	if m == nil {
		return nil
	}
	return &ContractError{Route: route, Field: m.field, Problem: m.problem, Seen: fieldNames(reply, m.field)}
}

// fieldNames lists the fields of the object that should hold field. Of an
// array, it looks at the first item.
func fieldNames(data json.RawMessage, field string) []string {
	var items [1]json.RawMessage
	if json.Unmarshal(data, &items) == nil {
		data = items[0]
	}
	var object map[string]json.RawMessage
	if json.Unmarshal(data, &object) != nil {
		return nil
	}
	if parent, rest, nested := strings.Cut(field, "."); nested {
		return fieldNames(object[parent], rest)
	}
	names := slices.Sorted(maps.Keys(object))
	return names[:min(len(names), 30)]
}

// identifier is an id that the API may write as a string or as a number.
type identifier struct {
	text string
	odd  bool // it was of another type, so text is empty
}

func (id *identifier) UnmarshalJSON(data []byte) error {
	if data[0] == '-' || '0' <= data[0] && data[0] <= '9' {
		id.text = string(data)
	} else {
		id.odd = json.Unmarshal(data, &id.text) != nil
	}
	return nil
}

func notAnID(field string) *misfit { return &misfit{field, "is neither text nor a number"} }

// mistyped drops the array indexes that some Go versions put in the path, and
// the value that all put beside a number.
func mistyped(err *json.UnmarshalTypeError) *misfit {
	path := slices.DeleteFunc(strings.Split(err.Field, "."), func(step string) bool { return strings.Trim(step, "0123456789") == "" })
	kind, _, _ := strings.Cut(err.Value, " ")
	return &misfit{strings.Join(path, "."), "has the wrong type, a JSON " + kind}
}
