package sonarviewtest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/webhook"
)

const stateVersion = 1

// state is what Save writes. Nothing in it depends on the profile's spelling.
type state struct {
	Version      int           `json:"version"`
	Organization string        `json:"organization"`
	Now          time.Duration `json:"now"`
	LinkKey      string        `json:"link_key"`
	Keys         []savedKey    `json:"keys"`
	Envelopes    []*envelope   `json:"requests"`
	Retries      retryQueue    `json:"retries"`
}

type savedKey struct {
	ID           string       `json:"id"`
	Value        string       `json:"value"`
	Scope        events.Scope `json:"scope"`
	Organization string       `json:"organization"`
	Signs        bool         `json:"signs"`
}

// Save returns the server's keys, signature requests, clock and waiting retries,
// for [Server.Restore]. The keys are not encrypted.
func (s *Server) Save() []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unsaved = newChanges()
	saved := state{
		Version: stateVersion, Organization: s.opts.Organization, Now: s.now,
		LinkKey: s.linkKey.Reveal(), Keys: s.savedKeys(), Envelopes: s.envelopes, Retries: s.retries,
	}
	data, _ := json.Marshal(saved) // It holds only text, numbers and payloads of our own.
	return data
}

func (s *Server) savedKeys() (keys []savedKey) {
	for _, k := range s.listed {
		keys = append(keys, savedKey{k.KeyID, k.Reveal(), k.Scope, k.Organization, s.signing[k.Organization].KeyID == k.KeyID})
	}
	return keys
}

// Restore replaces what [Server.Save] covers with data from an earlier server of
// the same Options.Organization. The two may differ in any other option. After an
// error, the server is unchanged.
func (s *Server) Restore(data []byte) error {
	var saved state
	values := json.NewDecoder(bytes.NewReader(data))
	if err := values.Decode(&saved); err != nil {
		return fmt.Errorf("sonarviewtest: the saved state is damaged: %w", err)
	}
	switch {
	case saved.Version != stateVersion:
		return errors.New("sonarviewtest: this is not a saved state, or a later version wrote it")
	case saved.Organization != s.opts.Organization:
		return fmt.Errorf("sonarviewtest: the saved state belongs to organization %q, not %q", saved.Organization, s.opts.Organization)
	}
	if err := saved.applyChanges(values); err != nil {
		return fmt.Errorf("sonarviewtest: the saved state is damaged: %w", err)
	}
	numbers := make(map[string]sonarview.RequestID, len(saved.Envelopes))
	for i, e := range saved.Envelopes {
		if e == nil || e.ID != sonarview.RequestID(i+1) {
			return fmt.Errorf("sonarviewtest: the saved state is damaged: signature request %d is missing", i+1)
		}
		numbers[strings.ToLower(e.Token)] = e.ID
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	s.now, s.envelopes, s.numbers, s.retries = saved.Now, saved.Envelopes, numbers, saved.Retries
	s.linkKey, s.listed = webhook.NewSecret("link", saved.LinkKey), nil
	s.unsaved = nil
	clear(s.signing)
	for _, k := range saved.Keys {
		key := s.list(k.ID, k.Value, k.Scope, k.Organization)
		if k.Signs {
			s.signing[k.Organization] = key
		}
	}
	s.key(s.scope, "")
	return nil
}
