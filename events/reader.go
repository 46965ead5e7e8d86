package events

import (
	"errors"
	"io"
	"regexp"
	"strings"
	"sync"

	"github.com/go-faster/jx"
)

// reader makes jx lenient: a value of the wrong type is skipped, not refused.
type reader struct {
	jx.Decoder
	block     strings.Builder // what decoded strings are cut from
	blockSize int
	damaged   bool     // an earlier block may hold text that jx garbled
	scratch   []byte   // for one string
	signers   []Signer // scratch, for one array
}

var readers = sync.Pool{New: func() any { return new(reader) }}

func newReader(document []byte) *reader {
	r := readers.Get().(*reader)
	r.ResetBytes(document)
	r.blockSize = min(len(document)*2/3, 1024)
	return r
}

func (r *reader) release() {
	r.ResetBytes(nil)
	r.block.Reset()
	r.damaged = false
	readers.Put(r)
}

// top reads the whole document, which must be one object.
func (r *reader) top(field func(*jx.Decoder, []byte) error) error {
	if r.Next() != jx.Object {
		return errors.New("not a JSON object")
	}
	if err := r.ObjBytes(field); err != nil {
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

// text reads a string, or a number's digits. Any other value reads as "".
func (r *reader) text(dst *string) (err error) {
	var text []byte
	switch r.Next() {
	case jx.String:
		text, err = r.StrAppend(r.scratch[:0])
		if cap(text) > cap(r.scratch) {
			r.scratch = text
		}
	case jx.Number:
		text, err = r.Raw()
	default:
		*dst = ""
		return r.Skip()
	}

	// An event's strings share blocks, which saves an allocation for each. Blocks
	// are small, since one retained string pins its block.
	if r.block.Cap()-r.block.Len() < len(text) {
		r.damaged = r.garbled()
		r.block.Reset()
		r.block.Grow(max(len(text), r.blockSize))
	}
	start := r.block.Len()
	r.block.Write(text)
	*dst = r.block.String()[start:]
	return err
}

// garbled reports whether a character may have been lost: jx pairs a lone
// surrogate with whichever escape follows, even the first half of a valid pair.
func (r *reader) garbled() bool {
	return r.damaged || strings.Contains(r.block.String(), "\uFFFD\uFFFD\uFFFD")
}

// escapes matches a surrogate pair, a lone surrogate, or any escape's start.
var escapes = regexp.MustCompile(`(?i)\\ud[89ab]..\\ud[c-f]..|\\ud[89a-f]..|\\.`)

// replaceLoneSurrogates returns a document that jx does not garble.
func replaceLoneSurrogates(document []byte) []byte {
	return escapes.ReplaceAllFunc(document, func(escape []byte) []byte {
		if len(escape) == len(`\ud800`) {
			return []byte(`\ufffd`)
		}
		return escape
	})
}
