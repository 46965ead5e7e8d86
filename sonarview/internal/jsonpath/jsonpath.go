// Package jsonpath finds a profile's fields in the API's replies. A path is
// names joined by dots, such as "data.secrets".
package jsonpath

import (
	"bytes"
	"encoding/json"
	"io"
	"iter"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-faster/jx"
)

const (
	// None is the path of a field that the provider does not have.
	None = "-"
	// Whole is the path of the reply itself, for a list with no object around it.
	Whole = "."
)

// Valid reports whether path is one or more names joined by dots.
func Valid(path string) bool {
	return !slices.ContainsFunc(strings.Split(path, "."), func(name string) bool {
		return name == "" || name != strings.TrimSpace(name) || strings.ContainsAny(name, "[]")
	})
}

// SameName reports whether two names differ only in letter case and underscores.
func SameName(a, b string) bool {
	for {
		a, b = strings.TrimLeft(a, "_"), strings.TrimLeft(b, "_")
		if a == "" || b == "" {
			return a == b
		}
		x, xSize := utf8.DecodeRuneInString(a)
		y, ySize := utf8.DecodeRuneInString(b)
		if unicode.ToLower(x) != unicode.ToLower(y) {
			return false
		}
		a, b = a[xSize:], b[ySize:]
	}
}

// Value is a part of a valid JSON document. The zero Value is an absent field.
type Value struct {
	raw     jx.Raw
	kind    jx.Type
	members []member // of an object, which is split once for all its lookups
}

type member struct {
	name []byte
	raw  jx.Raw
}

// Parse returns the document in data, which it keeps, or false if data is not
// JSON. It skips a byte order mark, and reads invalid UTF-8 as U+FFFD.
func Parse(data []byte) (Value, bool) {
	data = bytes.TrimPrefix(data, []byte("\uFEFF"))
	if !utf8.Valid(data) {
		data = bytes.ToValidUTF8(data, []byte("\uFFFD"))
	}
	d := jx.DecodeBytes(data)
	v, err := split(d, data)
	if err == nil && v.kind != jx.Object {
		err = d.Skip()
	}
	if err != nil || d.Skip() != io.EOF { //nolint:errorlint // A wrapped EOF is a second value, cut short.
		return Value{}, false
	}
	return v, true
}

// split returns the value in raw, which d is about to read. It reads only an object.
func split(d *jx.Decoder, raw jx.Raw) (Value, error) {
	v := Value{raw: bytes.TrimSpace(raw), kind: d.Next()}
	if v.kind != jx.Object {
		return v, nil
	}
	v.members = make([]member, 0, 4)
	err := d.ObjBytes(func(d *jx.Decoder, name []byte) error {
		raw, err := d.Raw()
		v.members = append(v.members, member{name, raw}) // jx reuses no memory when it reads a slice.
		return err
	})
	return v, err
}

// valueOf, like Items, ignores jx's errors, since Parse has validated the document.
func valueOf(raw jx.Raw) Value {
	if kind := raw.Type(); kind != jx.Object {
		return Value{raw: bytes.TrimSpace(raw), kind: kind}
	}
	d := jx.GetDecoder()
	defer jx.PutDecoder(d)
	d.ResetBytes(raw)
	v, _ := split(d, raw)
	return v
}

// Type returns v's JSON type, or jx.Invalid if v is absent.
func (v Value) Type() jx.Type { return v.kind }

// Exists reports whether the field is there, even if it is null.
func (v Value) Exists() bool { return len(v.raw) > 0 }

// Raw returns v as it was written.
func (v Value) Raw() []byte { return v.raw }

// Get follows path from v. At each step an exact name wins over one that is
// only the [SameName], and among equals the last wins. All that lies under a
// null is null.
func (v Value) Get(path string) Value {
	switch path {
	case None:
		return Value{}
	case Whole:
		return v
	}
	for name := range strings.SplitSeq(path, ".") {
		if v.Type() == jx.Null {
			break
		}
		v = valueOf(v.find(name))
	}
	return v
}

func (v Value) find(name string) jx.Raw {
	for _, m := range slices.Backward(v.members) {
		if string(m.name) == name {
			return m.raw
		}
	}
	for _, m := range slices.Backward(v.members) {
		if SameName(string(m.name), name) {
			return m.raw
		}
	}
	return nil
}

// Members yields the fields of an object in order, and nothing for other types.
func (v Value) Members() iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		for _, m := range v.members {
			if !yield(string(m.name), valueOf(m.raw)) {
				return
			}
		}
	}
}

// Items yields the items of an array in order, and nothing for other types.
func (v Value) Items() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		d := jx.DecodeBytes(v.raw)
		items, err := d.ArrIter()
		for err == nil && items.Next() {
			if raw, _ := d.Raw(); !yield(valueOf(raw)) {
				return
			}
		}
	}
}

// Text returns a string's text or a number's digits, and "" for a field that is
// null or absent. It returns false for the other types.
func (v Value) Text() (text string, ok bool) {
	switch v.Type() {
	case jx.String:
		if bytes.IndexByte(v.raw, '\\') < 0 {
			return string(v.raw[1 : len(v.raw)-1]), true
		}
		var unescaped string // jx would lose the character after a lone surrogate.
		err := json.Unmarshal(v.raw, &unescaped)
		return unescaped, err == nil
	case jx.Number:
		return string(v.raw), true
	case jx.Null, jx.Invalid:
		return "", true
	}
	return "", false
}

// Set puts value at path in object, which is to be written as JSON, and makes
// the objects on the way. It does nothing for [None].
func Set(object map[string]any, path string, value any) {
	if path == None {
		return
	}
	name, rest, nested := strings.Cut(path, ".")
	if !nested {
		object[name] = value
		return
	}
	inner, ok := object[name].(map[string]any)
	if !ok {
		inner = map[string]any{}
		object[name] = inner
	}
	Set(inner, rest, value)
}
