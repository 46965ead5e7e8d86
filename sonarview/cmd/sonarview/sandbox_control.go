package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/sonarviewtest"
)

const (
	// controlPath takes orders. Only a sandbox has it.
	controlPath = "/_sandbox"
	// controlHeader tells a sandbox's answer from that of any other server.
	controlHeader = "Sonarview-Sandbox"
)

// order is an action, as the command sends it to a running sandbox.
type order struct {
	Action string
	ID     sonarview.RequestID
	Token  string
	Reason string
	sonarviewtest.Document
}

type orderReply struct {
	Requests   []sonarview.Request
	Deliveries []string // what became of each event that the action caused
	Error      string
}

var actions = map[string]func(*sandbox, order) (orderReply, error){
	"list": func(s *sandbox, _ order) (orderReply, error) {
		return orderReply{Requests: s.provider.Requests()}, nil
	},
	"create": func(s *sandbox, o order) (orderReply, error) {
		return orderReply{Requests: []sonarview.Request{s.provider.Create(o.Document)}}, s.save()
	},
	"view": step(func(p *sonarviewtest.Server, r sonarview.Request, o order) error {
		signer, err := chooseSigner(r, o.Signers)
		if err != nil {
			return err
		}
		return p.View(r.ID, signer)
	}),
	"refuse": step(func(p *sonarviewtest.Server, r sonarview.Request, o order) error {
		signer, err := chooseSigner(r, o.Signers)
		if err != nil {
			return err
		}
		return p.Refuse(r.ID, signer, o.Reason)
	}),
	"complete": step(func(p *sonarviewtest.Server, r sonarview.Request, _ order) error { return p.Complete(r.ID) }),
	"cancel":   step(func(p *sonarviewtest.Server, r sonarview.Request, _ order) error { return p.Cancel(r.ID) }),
	"expire":   step(func(p *sonarviewtest.Server, r sonarview.Request, _ order) error { return p.Expire(r.ID) }),
}

func (s *sandbox) serveOrder(w http.ResponseWriter, r *http.Request) {
	var o order
	reply, err := orderReply{}, errors.New("the sandbox does not understand this action; restart it with this version of the command")
	if json.NewDecoder(http.MaxBytesReader(w, r.Body, 4<<20)).Decode(&o) == nil && actions[o.Action] != nil {
		reply, err = actions[o.Action](s, o)
	}
	if err != nil {
		reply.Error = plainError(err)
	}
	w.Header().Set(controlHeader, "1")
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(reply) // The caller has hung up.
}

// step makes an action that moves one signature request on.
func step(move func(*sonarviewtest.Server, sonarview.Request, order) error) func(*sandbox, order) (orderReply, error) {
	return func(s *sandbox, o order) (orderReply, error) {
		s.stepping.Lock()
		defer s.stepping.Unlock()
		r, found := s.provider.Lookup(o.ID, o.Token)
		if !found {
			return orderReply{}, errors.New("the sandbox has no such signature request; sonarview sandbox list shows them all")
		}

		w := &watch{id: r.ID}
		s.watched.Store(w)
		defer s.watched.Store(nil)
		if err := move(s.provider, r, o); err != nil {
			return orderReply{}, err
		}
		return orderReply{Deliveries: w.all()}, s.save()
	}
}

// chooseSigner returns the first signer who is still to sign, among those named if any are.
func chooseSigner(r sonarview.Request, named []events.Person) (int, error) {
	i := slices.IndexFunc(r.Signers, func(s events.Signer) bool {
		return s.Status != events.SignerSigned && s.Status != events.SignerDeclined &&
			(len(named) == 0 || named[0].Identity() == s.Person().Identity())
	})
	if i < 0 {
		return 0, fmt.Errorf("signature request %d has no such signer who is still to sign; sonarview status %d shows its signers", r.ID, r.ID)
	}
	return i, nil
}

// watch collects what is said of one signature request's deliveries during an action.
type watch struct {
	id    sonarview.RequestID
	mu    sync.Mutex
	lines []string
}

func (w *watch) add(line string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.lines = append(w.lines, line)
}

func (w *watch) all() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.lines)
}
