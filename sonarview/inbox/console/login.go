package console

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"unicode/utf8"

	"github.com/sonarview-go/sonarsign/sonarview/inbox"
)

// Authorize is your own login. It returns who is asking, or false to keep them out. With
// false it may write an answer, such as a redirect; if it writes none, the answer is 403.
type Authorize func(http.ResponseWriter, *http.Request) (User, bool)

// User is someone who has logged in.
type User struct {
	// Name is recorded in the history with each of the user's actions.
	Name string
	Role Role
}

// Role says what a [User] may do. Each includes those before it.
type Role int

const (
	// Viewer reads, but sees no raw body and no link.
	Viewer Role = iota
	// Support may also sync, resend, retry and download.
	Support
	// Admin may also do what can pay twice or destroy: replay, track, release, set Done, dismiss and erase.
	Admin
)

const minPassword = 12

// Password is HTTP Basic authentication for one [Admin]. If the password has under 12
// characters, it lets nobody in, and says why. It does not limit guesses, so use a random one.
func Password(name, password string) Authorize {
	want := sha256.Sum256([]byte(name + ":" + password))
	return func(w http.ResponseWriter, r *http.Request) (User, bool) {
		if utf8.RuneCountInString(password) < minPassword {
			http.Error(w, texts["login.short"].both(), http.StatusForbidden)
			return User{}, false
		}
		givenName, givenPassword, _ := r.BasicAuth()
		if got := sha256.Sum256([]byte(givenName + ":" + givenPassword)); subtle.ConstantTimeCompare(got[:], want[:]) == 1 {
			return User{Name: name, Role: Admin}, true
		}
		w.Header().Set("WWW-Authenticate", `Basic realm="console", charset="UTF-8"`)
		http.Error(w, texts["login.needed"].both(), http.StatusUnauthorized)
		return User{}, false
	}
}

// logIn returns an error only if the visitor is kept out and has had no answer yet.
func (v *visit) logIn() (admitted bool, err error) {
	var user User
	w := &watchedWriter{ResponseWriter: v.w}
	if v.authorize != nil {
		user, admitted = v.authorize(w, v.r)
	}
	switch {
	case !admitted && w.written:
		return false, nil
	case !admitted, user.Role < Viewer, user.Role > Admin:
		return false, refusal{http.StatusForbidden, "login"}
	}
	v.user, v.reader = &user, v.readers[audience{v.language, user.Role}]
	v.ctx = inbox.WithActor(v.r.Context(), user.Name)
	return true, nil
}

// watchedWriter notes whether an answer has begun.
type watchedWriter struct {
	http.ResponseWriter
	written bool
}

func (w *watchedWriter) WriteHeader(status int) {
	w.written = true
	w.ResponseWriter.WriteHeader(status)
}

func (w *watchedWriter) Write(p []byte) (int, error) {
	w.written = true
	return w.ResponseWriter.Write(p)
}

func (w *watchedWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
