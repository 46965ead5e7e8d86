package check

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"
)

// outline lists every path in the replies, with its types and none of its
// values. The items of a list are merged under "[]".
func outline(replies ...any) []string {
	var paths []string
	types := make(map[string][]string)
	cut := false
	var walk func(path string, depth int, value any)
	walk = func(path string, depth int, value any) {
		if types[path] == nil {
			if len(paths) == maxFields || depth > maxDepth {
				cut = true
				return
			}
			paths = append(paths, path)
		}
		if name := describe(value); !slices.Contains(types[path], name) {
			types[path] = append(types[path], name)
		}
		switch value := value.(type) {
		case []any:
			for _, item := range value {
				walk(path+"[]", depth+1, item)
			}
		case map[string]any:
			for name := range maps.Keys(value) {
				shown := name
				if !isName(name) {
					shown = "*"
				}
				walk(strings.TrimPrefix(path+"."+shown, "."), depth+1, value[name])
			}
		}
	}
	for _, reply := range replies {
		walk("", 0, reply)
	}

	slices.Sort(paths)
	width := 0
	for _, path := range paths {
		width = max(width, utf8.RuneCountInString(path))
	}
	var lines []string
	for _, path := range paths {
		if slices.Sort(types[path]); path != "" {
			lines = append(lines, fmt.Sprintf("%-*s  %s", width, path, strings.Join(types[path], " or ")))
		}
	}
	if cut {
		lines = append(lines, "(There are more fields, which are not shown.)")
	}
	return lines
}

// describe gives a value's type, and its shape where that helps to choose.
func describe(value any) string {
	switch text, _ := value.(string); {
	case isUUID(text):
		return "text (UUID)"
	case isURL(text):
		return "text (link)"
	case isEmail(text):
		return "text (e-mail)"
	case isDate(text):
		return "text (date)"
	}
	return typeName(value)
}

func typeName(value any) string {
	switch value.(type) {
	case string:
		return "text"
	case json.Number:
		return "number"
	case bool:
		return "true/false"
	case []any:
		return "list"
	case map[string]any:
		return "object"
	}
	return "null"
}
