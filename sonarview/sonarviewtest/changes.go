package sonarviewtest

import (
	"encoding/json"
	"errors"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/sonarview-go/sonarsign/sonarview"
)

// changes is what happened since the last save. Nil records nothing, so a server
// that is never saved pays nothing.
type changes struct {
	Now       time.Duration                     `json:"now"`
	Keys      []savedKey                        `json:"keys"`
	Envelopes map[sonarview.RequestID]*envelope `json:"requests,omitempty"`
	Retries   []retryChange                     `json:"retries,omitempty"`
}

func newChanges() *changes { return &changes{Envelopes: map[sonarview.RequestID]*envelope{}} }

func (c *changes) envelope(e *envelope) {
	if c != nil {
		c.Envelopes[e.ID] = e
	}
}

func (c *changes) retry(change retryChange) {
	if c != nil {
		c.Retries = append(c.Retries, change)
	}
}

// SaveChanges returns what has changed since the last call of it or of
// [Server.Save]. Append that to the data which those calls returned, and
// [Server.Restore] reads it all, leaving out a last part that a crash cut short.
// It panics unless Save was called since the server started or was restored.
func (s *Server) SaveChanges() []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.unsaved == nil {
		panic("sonarviewtest: call Save before SaveChanges")
	}
	s.unsaved.Now, s.unsaved.Keys = s.now, s.savedKeys()
	data, _ := json.Marshal(s.unsaved) // It holds only text, numbers and payloads of our own.
	s.unsaved = newChanges()
	return append([]byte("\n"), data...)
}

// applyChanges reads all that SaveChanges has added after the state.
func (st *state) applyChanges(values *json.Decoder) error {
	for {
		var c changes
		switch err := values.Decode(&c); {
		case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
			return nil
		case err != nil:
			return err
		}
		if err := st.apply(c); err != nil {
			return err
		}
	}
}

func (st *state) apply(c changes) error {
	st.Now, st.Keys = c.Now, c.Keys
	for _, id := range slices.Sorted(maps.Keys(c.Envelopes)) {
		switch next := sonarview.RequestID(len(st.Envelopes) + 1); {
		case id < 1 || id > next:
			return errors.New("a change skips a signature request")
		case id == next:
			st.Envelopes = append(st.Envelopes, c.Envelopes[id])
		default:
			st.Envelopes[id-1] = c.Envelopes[id]
		}
	}
	for _, change := range c.Retries {
		if change.Drop < 0 || change.Drop > len(st.Retries) {
			return errors.New("a change drops a retry that is not there")
		}
		st.Retries = st.Retries.after(change)
	}
	return nil
}
