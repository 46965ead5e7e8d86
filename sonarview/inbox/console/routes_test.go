package console

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

// wantRoles is written out, so that a new route fails the test until someone has decided on its role.
var wantRoles = map[string]Role{
	"": Viewer, "problems": Viewer, "request": Viewer,
	"delivery": Support, "pdf": Support, "export": Support, "sync": Support, "retry": Support, "resend": Support,
	"track": Admin, "correct": Admin, "done": Admin, "release": Admin, "dismiss": Admin,
	"erase": Admin, "erase-claims": Admin, "replay": Admin, "run": Admin, "replay-all": Admin,
}

func as(role Role) Authorize {
	return func(http.ResponseWriter, *http.Request) (User, bool) { return User{Role: role}, true }
}

// ask uses a console with no inbox, so a request that is let through panics.
func ask(login Authorize, method, address string, header http.Header) *httptest.ResponseRecorder {
	r := httptest.NewRequest(method, "/"+address, strings.NewReader("confirmed=yes"))
	if header != nil {
		r.Header = header.Clone()
	}
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	w := httptest.NewRecorder()
	New(nil, login, nil).ServeHTTP(w, r)
	return w
}

func TestEveryRouteRefusesWhoeverMayNotUseIt(t *testing.T) {
	if len(routes) != len(wantRoles) {
		t.Errorf("there are %d routes, and %d are listed", len(routes), len(wantRoles))
	}
	for name := range routes {
		want, listed := wantRoles[name]
		if !listed {
			t.Fatalf("the route %q is not in wantRoles", name)
		}
		logins := map[string]Authorize{
			"no Authorize":     nil,
			"a silent refusal": func(http.ResponseWriter, *http.Request) (User, bool) { return User{Role: Admin}, false },
			"a short password": Password("", ""),
			"an unknown role":  as(Admin + 1),
			"the role below":   as(want - 1),
			"the lowest role":  as(min(want-1, Viewer)),
		}
		for who, login := range logins {
			for _, method := range []string{"GET", "HEAD", "POST", "PUT"} {
				for _, address := range []string{about(name, "a"), link(name, "kind", "stray")} {
					if got := ask(login, method, address, nil).Code; got != 403 {
						t.Errorf("%s %s with %s gives %d, want 403", method, address, who, got)
					}
				}
			}
		}
	}
}

func TestEveryRouteRefusesAFormFromAnotherOrigin(t *testing.T) {
	for name, route := range routes {
		want := 403
		if route.post == nil {
			want = 405
		}
		for _, header := range []http.Header{
			{"Sec-Fetch-Site": {"cross-site"}}, {"Sec-Fetch-Site": {"same-site"}}, {"Origin": {"https://other.example"}}, {"Origin": {"null"}},
		} {
			if got := ask(as(Admin), "POST", about(name, "a"), header).Code; got != want {
				t.Errorf("%q with %v gives %d, want %d", name, header, got, want)
			}
		}
	}
}

func TestPassword(t *testing.T) {
	const long = "senha-comprida"
	for name, c := range map[string]struct {
		password, givenName, givenPassword string
		want                               int
	}{
		"right":                {long, "suporte", long, 404},
		"wrong password":       {long, "suporte", long + "x", 401},
		"wrong name":           {long, "outro", long, 401},
		"nothing given":        {long, "", "", 401},
		"11 letters, 22 bytes": {strings.Repeat("ç", 11), "suporte", strings.Repeat("ç", 11), 403},
	} {
		r := httptest.NewRequest("GET", "/", nil)
		r.SetBasicAuth(c.givenName, c.givenPassword)
		w := ask(Password("suporte", c.password), "GET", link("none"), r.Header)
		if asksAgain := w.Header().Get("WWW-Authenticate") != ""; w.Code != c.want || asksAgain != (c.want == 401) {
			t.Errorf("%s: status %d, asks again %t; want %d", name, w.Code, asksAgain, c.want)
		}
	}
}

func TestALoginMayRedirect(t *testing.T) {
	login := func(w http.ResponseWriter, r *http.Request) (User, bool) {
		http.Redirect(w, r, "/login", http.StatusFound)
		return User{}, false
	}
	if w := ask(login, "POST", "", nil); w.Code != 302 || w.Body.Len() != 0 {
		t.Errorf("status %d and body %q, want only the redirect", w.Code, w.Body)
	}
}

func TestHeaders(t *testing.T) {
	header := ask(as(Viewer), "GET", link("none"), nil).Header()
	for name, want := range map[string]string{
		"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff", "Content-Security-Policy": "default-src 'none'; style-src 'sha256-",
	} {
		if got := header.Get(name); !strings.HasPrefix(got, want) {
			t.Errorf("%s is %q, want %q", name, got, want)
		}
	}
}
