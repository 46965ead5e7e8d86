package events

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/go-faster/jx"
)

// reader makes jx lenient: a value of the wrong type is skipped, not refused.
type reader struct {
	jx.Decoder
	document []byte
	kept     strings.Builder // the block that decoded strings are cut from
	text     []byte          // scratch
	signers  []Signer        // scratch
}

var readers = sync.Pool{New: func() any { return new(reader) }}

func newReader(body []byte) *reader {
	body = bytes.TrimPrefix(body, []byte("\uFEFF"))
	if !utf8.Valid(body) {
		body = bytes.ToValidUTF8(body, []byte("\uFFFD"))
	}
	r := readers.Get().(*reader)
	r.document = body
	r.ResetBytes(body)
	return r
}

func (r *reader) release() {
	r.document = nil
	r.ResetBytes(nil)
	r.kept.Reset()
	readers.Put(r)
}

// top reads the whole document, which must be one object.
func (r *reader) top(field func(key []byte) error) error {
	if r.Next() != jx.Object {
		return errors.New("not a JSON object")
	}
	if err := r.object(field); err != nil {
		// jx wraps once for each level of nesting, up to 10,000 times.
		for errors.Unwrap(err) != nil {
			err = errors.Unwrap(err)
		}
		return errors.New("bad JSON: " + err.Error())
	}
	if r.Skip() != io.EOF { //nolint:errorlint // A wrapped EOF is a second value, cut short.
		return errors.New("data after the JSON object")
	}
	return nil
}

func (r *reader) object(field func(key []byte) error) error {
	if r.Next() != jx.Object {
		return r.Skip()
	}
	return r.ObjBytes(func(_ *jx.Decoder, key []byte) error { return field(key) })
}

func (r *reader) array(item func() error) (isArray bool, err error) {
	if r.Next() != jx.Array {
		return false, r.Skip()
	}
	return true, r.Arr(func(*jx.Decoder) error { return item() })
}

// readText reads a string, or a number's digits. Any other value reads as "".
func readText[T ~string](r *reader, dst *T) error {
	var (
		text []byte
		err  error
	)
	switch r.Next() {
	case jx.String:
		text, err = r.unquote()
	case jx.Number:
		text, err = r.Raw()
	default:
		err = r.Skip()
	}
	*dst = T(r.keep(text))
	return err
}

func (r *reader) unquote() (text []byte, err error) {
	start := r.Decoder
	r.text, err = r.StrAppend(r.text[:0])
	if err != nil || !bytes.Contains(r.text, []byte("\uFFFD\uFFFD")) {
		return r.text, err
	}
	// jx pairs a lone surrogate with whichever escape follows it, which
	// destroys a valid pair there. Replace the lone ones and read again.
	raw, err := start.Raw()
	if err != nil {
		return nil, err
	}
	return jx.DecodeBytes(escapes.ReplaceAllFunc(raw, func(escape []byte) []byte {
		if len(escape) == len(`\ud800`) {
			return []byte(`\ufffd`)
		}
		return escape
	})).StrBytes()
}

// escapes matches a surrogate pair, a lone surrogate, or any escape's start.
var escapes = regexp.MustCompile(`(?i)\\ud[89ab]..\\ud[c-f]..|\\ud[89a-f]..|\\.`)

// keep copies text into a block that an event's strings share, which saves an
// allocation for each. Blocks are small, since one retained string pins its block.
func (r *reader) keep(text []byte) string {
	if len(text) == 0 {
		return ""
	}
	if r.kept.Cap()-r.kept.Len() < len(text) {
		r.kept.Reset()
		r.kept.Grow(max(len(text), min(len(r.document)*2/3, 1024)))
	}
	start := r.kept.Len()
	r.kept.Write(text)
	return r.kept.String()[start:]
}
