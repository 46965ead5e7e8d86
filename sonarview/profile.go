package sonarview

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/go-faster/jx"

	"github.com/sonarview-go/sonarsign/sonarview/internal/jsonpath"
)

// ParseProfile reads a profile: a JSON file that says how the provider's API
// differs from what this SDK assumes. docs/contract.md lists every key. The file
// holds no credential, and is only another way to write [Options], so you may
// set other fields of the result before you pass it to [NewClient].
//
// An unknown or repeated key, a wrong type and a value that cannot work are
// errors that name their place. The file is UTF-8, or UTF-16 with a byte order mark.
func ParseProfile(data []byte) (*Options, error) {
	document, err := profileDocument(data)
	if err != nil {
		return nil, err
	}
	opts := new(Options)
	keys := map[string]readKey{
		"words.scopes":          readWords(&opts.Words.Scopes),
		"words.statuses":        readWords(&opts.Words.Statuses),
		"words.signer_statuses": readWords(&opts.Words.SignerStatuses),
	}
	for _, s := range opts.settings() {
		keys[s.key] = readText(s.value)
	}
	readErr := readSection(keys, "", document)

	// The defaults stay out of the result, since one may follow from a field that
	// the caller is yet to set.
	completed := *opts
	if _, err := completed.completeProfile(); err != nil || readErr != nil {
		return nil, errors.Join(readErr, err)
	}
	return opts, nil
}

func profileDocument(data []byte) (jsonpath.Value, error) {
	data = bytes.TrimPrefix(fromUTF16(data), []byte("\uFEFF"))
	var syntax *json.SyntaxError
	switch {
	case len(bytes.TrimSpace(data)) == 0:
		return jsonpath.Value{}, errors.New("sonarview: the profile is empty; a profile that changes nothing is written {}")
	case !utf8.Valid(data):
		return jsonpath.Value{}, errors.New("sonarview: the profile is not valid UTF-8; save the file with that encoding")
	case errors.As(json.Unmarshal(data, new(json.RawMessage)), &syntax):
		return jsonpath.Value{}, explainSyntax(data, syntax)
	}
	document, _ := jsonpath.Parse(data)
	if document.Type() != jx.Object {
		return jsonpath.Value{}, errors.New("sonarview: the profile must be a JSON object")
	}
	return document, nil
}

// explainSyntax names the slips that come from editing a profile by hand, or from
// pasting it. Package json shows only the byte at which it stopped.
func explainSyntax(data []byte, syntax *json.SyntaxError) error {
	at := max(syntax.Offset-1, 0)
	lines := bytes.Split(data[:at], []byte("\n"))
	found, _ := utf8.DecodeRune(data[at:])

	const curlyQuotes = "“”„‘’"
	const curly = `it has a curly quote; write every quote as a straight one ("), in a plain text editor`
	var cause error = syntax
	switch {
	case strings.ContainsRune(curlyQuotes, found):
		cause = errors.New(curly)
	case found >= utf8.RuneSelf:
		cause = fmt.Errorf("it has the character %#U outside quotes; delete it, or type that part again in a plain text editor", found)
	case bytes.ContainsAny(lines[len(lines)-1], curlyQuotes): // One that should close a text is noticed only later.
		cause = fmt.Errorf("%s (%w)", curly, syntax)
	case found == '/', found == '#', found == '`':
		cause = fmt.Errorf("it has a comment or a code fence, which JSON does not allow (%w)", syntax)
	case found == '}' && bytes.HasSuffix(bytes.TrimSpace(data[:at]), []byte(",")):
		cause = fmt.Errorf("remove the comma before the closing brace (%w)", syntax)
	}
	return fmt.Errorf("sonarview: the profile is not valid JSON at line %d: %w", len(lines), cause)
}

// fromUTF16 converts a file as Windows PowerShell saves it, and leaves others alone.
func fromUTF16(data []byte) []byte {
	for _, order := range []binary.ByteOrder{binary.LittleEndian, binary.BigEndian} {
		if len(data) >= 2 && len(data)%2 == 0 && order.Uint16(data) == 0xFEFF {
			units := make([]uint16, len(data)/2)
			for i := range units {
				units[i] = order.Uint16(data[2*i:])
			}
			return []byte(string(utf16.Decode(units)))
		}
	}
	return data
}

// readKey stores the value of one key.
type readKey func(key string, value jsonpath.Value) error

// readSection reads the keys that start with prefix from the object that holds them.
func readSection(keys map[string]readKey, prefix string, section jsonpath.Value) error {
	var names []string
	for key := range keys {
		if rest, ok := strings.CutPrefix(key, prefix); ok {
			name, _, _ := strings.Cut(rest, ".")
			names = append(names, name)
		}
	}
	slices.Sort(names)
	names = slices.Compact(names)

	return readObject(prefix, section, func(name string, value jsonpath.Value) error {
		switch key := prefix + name; {
		case !slices.Contains(names, name):
			return keyError(key, fmt.Errorf("is unknown; the names allowed at that level are %s", strings.Join(names, ", ")))
		case keys[key] != nil:
			return keys[key](key, value)
		default:
			return readSection(keys, key+".", value)
		}
	})
}

// readObject calls read for each member, and reports every fault.
func readObject(prefix string, object jsonpath.Value, read func(name string, value jsonpath.Value) error) error {
	if object.Type() != jx.Object {
		return keyError(strings.TrimSuffix(prefix, "."), fmt.Errorf("must be an object in braces, not a JSON %v", object.Type()))
	}
	var faults []error
	seen := map[string]bool{}
	for name, value := range object.Members() {
		if seen[name] {
			faults = append(faults, keyError(prefix+name, errors.New("is written twice; join the two into one")))
			continue
		}
		seen[name] = true
		faults = append(faults, read(name, value))
	}
	return errors.Join(faults...)
}

func readText(to *string) readKey {
	return func(key string, value jsonpath.Value) error {
		if value.Type() != jx.String {
			return keyError(key, fmt.Errorf("must be text in quotes, not a JSON %v", value.Type()))
		}
		*to, _ = value.Text()
		return nil
	}
}

func readWords[W ~string](to *map[string]W) readKey {
	return func(key string, words jsonpath.Value) error {
		*to = map[string]W{}
		return readObject(key+".", words, func(theirs string, value jsonpath.Value) error {
			var ours string
			if err := readText(&ours)(key+"."+theirs, value); err != nil {
				return err
			}
			(*to)[theirs] = W(ours)
			return nil
		})
	}
}
