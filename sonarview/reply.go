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
	return slices.Clone(names[:min(len(names), 30)])
}

// identifier is an id that the API may write as a string or as a number.
type identifier string

func (id *identifier) UnmarshalJSON(data []byte) error {
	if data[0] == '-' || '0' <= data[0] && data[0] <= '9' {
		*id = identifier(data)
		return nil
	}
	return json.Unmarshal(data, (*string)(id))
}
