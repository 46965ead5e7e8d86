package console_test

import (
	"net/http"
	"os"

	"github.com/sonarview-go/sonarsign/sonarview/inbox"
	"github.com/sonarview-go/sonarsign/sonarview/inbox/console"
)

// These stand for your service's own.
var (
	mux         = http.NewServeMux()
	box         *inbox.Inbox
	staffMember func(*http.Request) (name string, ok bool)
)

func Example() {
	password := os.Getenv("CONSOLE_PASSWORD")
	mux.Handle("/admin/sign/", console.New(box, console.Password("suporte", password), nil))
}

func ExampleAuthorize() {
	login := func(w http.ResponseWriter, r *http.Request) (console.User, bool) {
		name, ok := staffMember(r) // your session
		if !ok {
			http.Redirect(w, r, "/login", http.StatusSeeOther)
			return console.User{}, false
		}
		return console.User{Name: name, Role: console.Support}, true
	}
	mux.Handle("/admin/sign/", console.New(box, login, nil))
}
